package dashboard

import (
	"strings"

	"github.com/toolbooth/toolbooth/internal/finance"
	"github.com/toolbooth/toolbooth/internal/finance/mail"
	"github.com/toolbooth/toolbooth/internal/ops"
)

func alertPages() []page {
	return []page{{path: "/app/alerts", template: "alerts", show: showAlerts, actions: actions{
		"alerts.update": {instead: saveWarnings},
		"mail.choose":   {notice: "Your choice is saved."},
		"mail.resend":   {notice: "The mail is on its way again."},
	}}}
}

func showAlerts(v *Visit) error {
	var data struct {
		MailOn bool
		// Own is nil for the operator key, which has no address.
		Own     *mail.Choices
		Offered []choice
		// Alerts is nil for those who may not change them.
		Alerts *finance.Alerts
		Mails  listing[mail.Mail]
	}
	if v.Caller.IsPerson() {
		own := get[mail.Choices](v, "mail.choices", "id", v.Caller.PublicID())
		data.Own = &own
		data.Offered = ops.Map(own.Offered, eventChoice)
		data.MailOn = own.MailOn
	}
	if v.can("alerts.update") {
		data.Alerts = new(get[finance.Alerts](v, "alerts.get"))
		data.Mails = getPage[mail.Mail](v, "mail.list")
		data.MailOn = data.Alerts.MailOn
	}
	return v.Render("Alerts", data)
}

// saveWarnings takes percentages as people type them, such as "50% 75%".
func saveWarnings(v *Visit) error {
	const name = "warn_at_percent"
	percents := strings.FieldsFunc(v.postValue(name), func(r rune) bool { return strings.ContainsRune("%,; \u00a0", r) })
	saved, err := v.submitValues("alerts.update", values(name, strings.Join(percents, ","), wasPrefix+name, v.postValue(wasPrefix+name)))
	if err != nil {
		return err
	}
	return v.finish(action{notice: "The warnings are saved."}, saved)
}
