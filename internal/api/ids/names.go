package ids

import "regexp"

// The lengths are checked apart: a counted repeat is compiled once for each count, which costs every process memory at its start.
var (
	slug       = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)
	dottedSlug = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)
)

// IsName reports whether text can name a server, a toolset or a routine.
// A name has no dot, so that a tool's id splits into server and tool at its first.
func IsName(text string) bool { return len(text) <= 40 && slug.MatchString(text) }

// IsToolID reports whether text can be the id in a tool file.
func IsToolID(text string) bool { return len(text) <= 64 && slug.MatchString(text) }

// IsSecretName reports whether text can name a secret.
func IsSecretName(text string) bool { return len(text) <= 64 && dottedSlug.MatchString(text) }
