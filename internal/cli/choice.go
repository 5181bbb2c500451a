package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/internal/transport/wire"
)

// choice is a flag or an argument that names a value of one of the API's enums.
type choice[E wire.Enum] struct{ value E }

func addChoiceFlag[E wire.Enum](cmd *cobra.Command, name, usage string) *choice[E] {
	c := new(choice[E])
	cmd.Flags().Var(c, name, usage+": "+c.names())
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(strings.Split(c.names(), ", "), cobra.ShellCompDirectiveNoFileComp)))
	return c
}

func (c *choice[E]) String() string { return wire.Name(c.value) }
func (*choice[E]) Type() string     { return "name" }

func (c *choice[E]) Set(s string) error {
	var ok bool
	if c.value, ok = wire.Parse[E](strings.ReplaceAll(strings.TrimSpace(s), "-", "_")); !ok {
		return fmt.Errorf("%q is not one of %s", s, c.names())
	}
	return nil
}

func (c *choice[E]) names() string {
	var names []string
	for values, i := c.value.Descriptor().Values(), 1; i < values.Len(); i++ {
		names = append(names, strings.ReplaceAll(strings.ToLower(wire.Name(E(values.Get(i).Number()))), "_", "-"))
	}
	return strings.Join(names, ", ")
}
