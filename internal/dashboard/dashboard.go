// Package dashboard serves the pages under /app. They read and write only through the
// operation table, which is where roles are enforced.
package dashboard

import (
	"html/template"
	"net/http"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/identity/accounts"
	"github.com/toolbooth/toolbooth/internal/identity/signin"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// Options say what the dashboard serves, and how people get in.
type Options struct {
	Table     *ops.Table
	Gate      *ops.Gate
	Directory *accounts.Directory
	// OIDC is nil when single sign-on is off.
	OIDC   *signin.OIDC
	SignUp bool
	// OIDCOnly switches passwords off.
	OIDCOnly bool
}

// Dashboard is the mounted pages.
type Dashboard struct {
	Options
	mux     *http.ServeMux
	origins *http.CrossOriginProtection
}

type audience int

const (
	// inAccount pages are about one account, which the operator must first choose.
	inAccount audience = iota
	signedIn
	// operators' pages call operations as the operator, whichever account is on show.
	operators
	anyone
)

type page struct {
	path     string
	audience audience
	card     bool
	// template names a file in templates/.
	template string
	show     func(*Visit) error
	// actions are what the page's forms may do. Without any, show handles POST too.
	actions actions
}

func pages() []page {
	return slices.Concat(
		signInPages(), sessionPages(),
		overviewPages(), keyPages(), toolPages(), runPages(), refusalPages(), serverPages(), toolsetPages(), routinePages(), vaultPages(),
		reportPages(), billingPages(), invoicePages(), approvalPages(),
		peoplePages(), rulePages(), settingsPages(), signOnPages(), alertPages(), webhookPages(), auditPages(),
		operatorPages(), planPages(), healthPages(),
	)
}

// Mount adds the pages to mux.
func Mount(mux *http.ServeMux, options Options) *Dashboard {
	d := &Dashboard{Options: options, mux: mux, origins: http.NewCrossOriginProtection()}
	// For a proxy that rewrites Host. Settings has checked the URL's form.
	_ = d.origins.AddTrustedOrigin(d.Table.PublicURL)
	for _, p := range pages() {
		d.mount(p, templateFile(p.template))
	}
	mux.Handle("GET /{$}", http.RedirectHandler("/app", http.StatusFound))
	mux.Handle("GET /app/{$}", http.RedirectHandler("/app", http.StatusFound))
	mux.HandleFunc("GET /app/static/{file}", serveStatic)
	d.mount(page{path: "/app/", audience: signedIn, show: func(*Visit) error {
		return fault.New(fault.NotFound, "There is no such page. Check the address, or pick a page from the menu.")
	}}, templateFile(""))
	return d
}

// Extension is another package's page, shown as a card to a person who has signed in.
type Extension struct {
	// Pattern is a path. Handle gets both GET and POST.
	Pattern string
	// Template is the card's content. It makes its forms as those in templates/ do.
	Template string
	Handle   func(*Visit) error
}

// Extend mounts the page.
func (d *Dashboard) Extend(e Extension) {
	d.mount(page{path: e.Pattern, card: true, show: e.Handle}, sync.OnceValue(func() *template.Template { return withLayout(e.Template) }))
}

func (d *Dashboard) mount(p page, templates func() *template.Template) {
	serve := func(w http.ResponseWriter, r *http.Request) {
		v := &Visit{Request: r, Dashboard: d, w: w, templates: templates, status: http.StatusOK, card: p.card || p.audience == anyone}
		v.named, v.lists = map[string]names{}, map[string]any{}
		v.setHeaders()
		if err := v.serve(p); err != nil {
			v.renderError(err)
		}
	}
	d.mux.HandleFunc("GET "+p.path, serve)
	d.mux.HandleFunc("POST "+p.path, serve)
}

func (v *Visit) serve(p page) error {
	if v.origins.Check(v.Request) != nil {
		return errForged
	}
	if p.audience != anyone {
		if admitted, err := v.admit(p.audience); !admitted {
			return err
		}
	}
	return ops.ServeAs(v.Request, v.Caller, func(r *http.Request) error {
		v.Request = r
		return v.answer(p)
	})
}

// answer reads the form only now, so that its bytes count against the person's account.
func (v *Visit) answer(p page) error {
	if err := v.readForm(); err != nil {
		return err
	}
	if err := v.checkForm(p.audience); err != nil {
		return err
	}
	if p.audience == inAccount && v.session.AccountID == uuid.Nil {
		if p.card {
			return v.render(accountChooser(), "Choose an account", v.accounts())
		}
		return v.Redirect(withNext("/app/operator/accounts", v.Request.URL.RequestURI()))
	}
	if v.posted() && p.actions != nil {
		err := v.act(p.actions)
		if err == nil {
			return nil
		}
		v.Refuse(err)
	}
	return p.show(v)
}
