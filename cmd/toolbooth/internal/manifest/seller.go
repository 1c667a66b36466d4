package manifest

import (
	"cmp"
	"context"

	"github.com/toolbooth/toolbooth/internal/identity/accounts"
)

const usualPaymentDays = 30

// seller is who issues invoices.
type seller struct {
	accounts.BillingDetails
	Note        string `json:"note,omitempty"`
	PaymentDays *int   `json:"payment_days,omitempty"`
}

func (s seller) label() string { return cmp.Or(s.Name, "Toolbooth") }
func (s seller) key() string   { return "" }

func (s *scope) planSeller(want *seller) {
	if want == nil && !s.Prune {
		return
	}
	kind[seller]{
		noun: "seller",
		check: func(at place, want, _ *seller) {
			s.checkBillingDetails(at, &want.BillingDetails)
			s.tidyText(at.in("note"), &want.Note, 0, 2000)
			s.checkRange(at.in("payment_days"), want.PaymentDays, 0, 365)
			want.PaymentDays = optional(want.PaymentDays, usualPaymentDays)
		},
		write: func(ctx context.Context, _ place, want seller, _ *stored[seller]) error {
			return s.api(ctx, "PATCH /v1/seller", struct {
				Name        string `json:"name"`
				Address     string `json:"address"`
				TaxID       string `json:"tax_id"`
				Email       string `json:"email"`
				Note        string `json:"note"`
				PaymentDays int    `json:"payment_days"`
			}{want.Name, want.Address, want.TaxID, want.Email, want.Note, orDefault(want.PaymentDays, usualPaymentDays)}, &struct{}{})
		},
	}.plan(s, "/seller", cmp.Or(want, &seller{}), &stored[seller]{entry: s.seller})
}

func (p *Plan) checkBillingDetails(at place, details *accounts.BillingDetails) {
	p.tidyText(at.in("name"), &details.Name, 0, 200)
	p.tidyText(at.in("address"), &details.Address, 0, 1000)
	p.tidyText(at.in("tax_id"), &details.TaxID, 0, 100)
	p.tidyText(at.in("email"), &details.Email, 0, 254)
	p.refuseIf(at.in("email"), details.Check("It"))
}
