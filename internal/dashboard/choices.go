package dashboard

import (
	"cmp"
	"slices"

	"github.com/toolbooth/toolbooth/internal/finance/webhooks"
	"github.com/toolbooth/toolbooth/internal/gateway"
	"github.com/toolbooth/toolbooth/internal/identity"
	"github.com/toolbooth/toolbooth/internal/ops"
)

// choice is an alias, so that an Extension can make its own.
type choice = struct{ Value, Label string }

// options takes values and labels in turn.
func options(pairs ...string) (choices []choice) {
	for pair := range slices.Chunk(pairs, 2) {
		choices = append(choices, choice{pair[0], pair[1]})
	}
	return choices
}

func plainChoice(text string) choice { return choice{text, text} }

func memberChoice(member identity.Member) choice {
	return choice{member.ID, cmp.Or(member.Name, member.Email)}
}

func teamChoice(team identity.Team) choice { return choice{team.ID, team.Name} }

func (v *Visit) keys() []choice { return v.keyChoices(getAll[identity.Key](v, "keys.list")) }

// keyChoices tell keys of one name apart, by their owners and the ends of their secrets.
func (v *Visit) keyChoices(keys []identity.Key) []choice {
	uses := map[string]int{}
	for _, key := range keys {
		uses[key.Name]++
	}
	return ops.Map(keys, func(key identity.Key) choice {
		if uses[key.Name] > 1 {
			return v.keyWithOwner(key)
		}
		return choice{key.ID, key.Name}
	})
}

func (v *Visit) keyWithOwner(key identity.Key) choice {
	owner := cmp.Or(key.MemberID, key.TeamID)
	if owner == "" || v.AccountID == "" {
		owner = key.AccountID
	}
	return choice{key.ID, key.Name + " (" + v.nameOf(owner) + ", " + key.Hint + ")"}
}

func (v *Visit) accounts() []choice {
	return ops.Map(getAll[identity.Account](v, "accounts.list"), func(account identity.Account) choice {
		return choice{account.ID, account.Name}
	})
}

func (v *Visit) members() []choice { return choicesInAccount(v, "members.list", memberChoice) }

func (v *Visit) teams() []choice { return choicesInAccount(v, "teams.list", teamChoice) }

func serverChoice(server gateway.ServerInfo) choice { return choice{server.ID, server.Name} }

func (v *Visit) servers() []choice {
	return ops.Map(getAll[gateway.ServerInfo](v, "servers.list"), serverChoice)
}

func (v *Visit) webhooks() []choice {
	return choicesInAccount(v, "webhooks.list", func(hook webhooks.Endpoint) choice {
		return choice{hook.ID, cmp.Or(hook.Description, hook.URL)}
	})
}

// secrets are those that the person may hand to a key or a server.
func (v *Visit) secrets() []choice {
	own := slices.DeleteFunc(getAll[identity.Secret](v, "secrets.list"), func(secret identity.Secret) bool { return !secret.Managed })
	return ops.Map(own, func(secret identity.Secret) choice { return plainChoice(secret.Name) })
}

func choicesInAccount[Item any](v *Visit, id string, describe func(Item) choice, pairs ...string) []choice {
	if v.AccountID == "" {
		return nil
	}
	return ops.Map(getAll[Item](v, id, pairs...), describe)
}
