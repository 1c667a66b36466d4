package billing

import (
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
)

// Allowance bounds what an account may use without being charged. Each part is a leaky bucket: it is the most
// that may be outstanding, and that much drains away in an hour. A zero part is no bound.
type Allowance struct {
	// Unpaid is for work that reached a provider and was not charged. An account gets a fifth of all it has spent on top.
	Unpaid usd.Amount
	// Bytes is for what runs store that have not been charged.
	Bytes int64
}

const (
	secondsPerHour = 3600
	// spentPerUnpaid keeps a large customer's ordinary empty results from stopping it.
	spentPerUnpaid = 5
)

// uncharged is how much of its allowance an account had used at one moment.
type uncharged struct {
	unpaid    usd.Amount
	bytes     int64
	drainedAt time.Time
}

// drained returns what is still outstanding at a later time.
func (u uncharged) drained(now time.Time, allowance Allowance) uncharged {
	seconds := int(now.Sub(u.drainedAt) / time.Second)
	if seconds <= 0 {
		return u
	}
	if !u.unpaid.IsZero() {
		u.unpaid = atLeastZero(u.unpaid.Sub(allowance.Unpaid.Times(seconds).Over(secondsPerHour)))
	}
	if perSecond := max(allowance.Bytes/secondsPerHour, 1); u.bytes/perSecond < int64(seconds) {
		u.bytes = 0
	} else {
		u.bytes -= perSecond * int64(seconds)
	}
	u.drainedAt = u.drainedAt.Add(time.Duration(seconds) * time.Second)
	return u
}

// countUncharged adds to what an account has used. Bytes may be negative, for an input whose run has paid after all.
func (b *Book) countUncharged(chain Chain, unpaid usd.Amount, bytes int64) {
	if unpaid.IsZero() && bytes == 0 {
		return
	}
	account := b.budgets[chain.account()]
	used := account.uncharged.drained(b.now, b.Allowance)
	used.unpaid = used.unpaid.Add(unpaid)
	used.bytes = max(used.bytes+bytes, 0)
	account.uncharged = used
	account.revised = true
}

// CheckAllowance refuses a run that could add to a part of its account's allowance that is used up.
// It needs only the account's budget, so a queued run can be checked again when its turn comes.
func (b *Book) CheckAllowance(claim Claim) error {
	err := b.checkAllowance(claim)
	b.refused = b.refused || err != nil
	return err
}

func (b *Book) checkAllowance(claim Claim) error {
	account := b.budgets[claim.Chain.account()]
	used := account.uncharged.drained(b.now, b.Allowance)
	free := claim.Price.PerCall.IsZero() && claim.Price.PerResult.IsZero()

	if hourly := b.Allowance.Unpaid; !hourly.IsZero() && !used.unpaid.IsZero() && (!free || claim.Provider != "") {
		allowed := hourly.Add(account.spent.total.Over(spentPerUnpaid))
		if excess := used.unpaid.Sub(allowed); excess.Sign() >= 0 {
			wait := time.Duration(excess.Times(secondsPerHour).Fits(hourly)+1) * time.Second
			return fault.New(fault.RateLimited, "This account is at its limit of %s an hour of unpaid work: runs that were cancelled, "+
				"timed out or found nothing after they had begun. Nothing was started. Try again in %s, and let runs finish.",
				hourly.Dollars(), wait).WithRetryAfter(wait)
		}
	}
	if hourly := b.Allowance.Bytes; hourly > 0 && (free || claim.InputBytes > 0) {
		if excess := used.bytes - hourly; excess >= 0 {
			wait := time.Duration(excess/max(hourly/secondsPerHour, 1)+1) * time.Second
			return fault.New(fault.RateLimited, "This account is at its limit of %d MiB an hour of large inputs and results in runs "+
				"that are free or have not ended. Nothing was started. Try again in %s, or when its runs have ended.",
				hourly>>20, wait).WithRetryAfter(wait)
		}
	}
	return nil
}
