package dashboard

import (
	"github.com/toolbooth/toolbooth/browser"
	"github.com/toolbooth/toolbooth/internal/identity"
)

func vaultPages() []page {
	return []page{
		{path: "/app/vault", audience: signedIn, template: "vault", show: showVault, actions: actions{
			"secrets.create":  {notice: "The secret is saved. To let a key use it, tick it on that key's page."},
			"profiles.delete": {notice: "The browser login is deleted."},
		}},
		{path: "/app/vault/{id}", audience: signedIn, template: "secret", show: showSecret, actions: actions{
			"secrets.update": {notice: "The secret is saved."},
			"secrets.delete": {notice: "The secret is deleted.", next: "/app/vault"},
		}},
	}
}

func showVault(v *Visit) error {
	data := struct {
		listing[identity.Secret]
		Profiles []browser.Profile
	}{listing: getPage[identity.Secret](v, "secrets.list")}
	if v.AccountID != "" {
		data.Profiles = getAll[browser.Profile](v, "profiles.list")
	}
	return v.Render("Vault", data)
}

func showSecret(v *Visit) error {
	secret := get[identity.Secret](v, "secrets.get", "id", v.id())
	return v.Render(secret.Name, secret)
}
