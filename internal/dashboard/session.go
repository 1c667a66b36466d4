package dashboard

import (
	"encoding/json"
	"net/http"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/identity/signin"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// MembersOf gives the members as whom a request's browser is signed in, one for each of the person's accounts.
func MembersOf(table *ops.Table, oidcOnly bool, r *http.Request) []uuid.UUID {
	v := &Visit{Dashboard: &Dashboard{Options: Options{Table: table}}, Request: r}
	session, _ := signin.Find(r.Context(), table.Pool, v.cookie(sessionCookie), oidcOnly) // After an error there is none.
	if session == nil {
		return nil
	}
	return ops.Map(session.Seats, func(seat signin.Seat) uuid.UUID { return seat.MemberID })
}

func sessionPages() []page {
	return []page{
		// For anyone, so that a member of a disabled account can leave it.
		{path: "/app/session", audience: anyone, show: changeSession},
		{
			path:     "/app/profile",
			audience: signedIn,
			template: "profile",
			show:     showProfile,
			actions:  actions{"password": withPassword(changePassword)},
		},
	}
}

// changeSession signs out, or changes the account on show.
func changeSession(v *Visit) error {
	if found, err := v.findSession(); !found {
		return err
	}
	switch v.postValue(actionField) {
	case "end":
		if err := v.session.End(v.ctx(), v.Table.Pool); err != nil {
			return err
		}
		v.dropCookie(sessionCookie)
		return v.Redirect(withNext("/app/login", v.postValue("next")))
	case "show":
		account, _ := ids.Parse(v.postValue("account"), ids.Account)
		if err := v.session.Show(v.ctx(), v.Table.Pool, account); err != nil {
			return err
		}
	}
	return v.Redirect(localPath(v.postValue("next")))
}

// findAccount shows the page again in another of the person's accounts, if the operation that failed works there.
// A link from an agent or in a mail does not say which account it is about.
func (v *Visit) findAccount(id string, pairs ...string) error {
	worksIn := func(seat signin.Seat) bool {
		member, err := v.Directory.Member(v.ctx(), seat.MemberID)
		if err != nil {
			return false
		}
		defer v.actAs(member)()
		_, err = try[json.RawMessage](v, id, pairs...)
		return err == nil
	}
	for _, seat := range v.session.Seats {
		if seat.AccountID != v.session.AccountID && worksIn(seat) {
			if err := v.session.Show(v.ctx(), v.Table.Pool, seat.AccountID); err != nil {
				return err
			}
			return v.Redirect(v.here())
		}
	}
	return v.failure
}

func showProfile(v *Visit) error {
	return v.Render("Your sign-in", struct {
		Seat     *signin.Seat
		OIDCOnly bool
	}{v.session.Seat(), v.OIDCOnly})
}

func changePassword(v *Visit) error {
	if err := v.throttleEmail(v.Caller.Name); err != nil {
		return err
	}
	if err := v.session.ChangePassword(v.ctx(), v.Table.Pool, v.postValue("current"), v.postValue("password")); err != nil {
		return err
	}
	return v.redirectWith("/app/profile", flash{Notice: "Your password is changed, and your other browsers are signed out."})
}
