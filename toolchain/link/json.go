package link

import (
	"encoding/json"

	"github.com/linkbisect/linkbisect/internal/text"
)

// plainCommand is a Command without its JSON methods.
type plainCommand Command

// Each returns the command with a change made to every one of its strings.
func (c Command) Each(change func(string) string) Command {
	c.Args, c.Dir, c.Env = text.Each(change, c.Args), change(c.Dir), text.Each(change, c.Env)
	c.Added = text.Each(change, c.Added)
	return c
}

// MarshalJSON keeps paths that are not UTF-8.
func (c Command) MarshalJSON() ([]byte, error) {
	return json.Marshal(plainCommand(c.Each(text.Protect)))
}

// UnmarshalJSON undoes MarshalJSON.
func (c *Command) UnmarshalJSON(data []byte) error {
	var plain plainCommand
	err := json.Unmarshal(data, &plain)
	*c = Command(plain).Each(text.Restore)
	return err
}
