package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	envPrefix   = "AUTOMATA_"
	envFileFlag = "env-file"
	// otherNames is the flag annotation that alsoFrom writes.
	otherNames = "automata_also_from"
	// notASetting is the annotation of a flag that no variable sets: a stray one
	// must not consent or name a revision for the user.
	notASetting = "automata_not_a_setting"
)

// alsoFrom lets a flag be set by variables other than its own, which wins over them.
func alsoFrom(flags *pflag.FlagSet, name string, envNames ...string) {
	if err := flags.SetAnnotation(name, otherNames, envNames); err != nil {
		panic(err)
	}
	flags.Lookup(name).Usage += " (also $" + strings.Join(envNames, ", $") + ")"
}

// neverFromVariables marks flags that only the command line may set.
func neverFromVariables(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		cobra.CheckErr(flags.SetAnnotation(name, notASetting, []string{"true"}))
	}
}

func variableOf(flag string) string {
	return envPrefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

type envFileKey struct{}

// variable finds the first of names that has a value, in the environment or else
// in the env file. Secrets are read this way, as a flag would show in `ps`.
func variable(ctx context.Context, names ...string) (name, value string) {
	file, _ := ctx.Value(envFileKey{}).(envFile)
	for _, get := range []func(string) string{os.Getenv, func(name string) string { return file[name] }} {
		for _, name := range names {
			if value := strings.TrimSpace(get(name)); value != "" {
				return name, value
			}
		}
	}
	return "", ""
}

// applySettings gives each flag that the command line left out its variable's value.
func applySettings(cmd *cobra.Command) error {
	flags := cmd.Flags()
	if path := cmp.Or(cmd.Root().Flag(envFileFlag).Value.String(), os.Getenv(variableOf(envFileFlag))); path != "" {
		file, err := readEnvFile(cmd.Context(), expandHome(path))
		if err != nil {
			return fmt.Errorf("--%s: %w", envFileFlag, err)
		}
		all := rootCommand()
		for _, name := range slices.Sorted(maps.Keys(file)) {
			if strings.HasPrefix(name, envPrefix) && !hasSetting(all, name) {
				cmd.PrintErrf("automata: warning: %q in %s is not a setting\n", name, path)
			} else if hasSetting(all, envPrefix+name) && !slices.Contains(aliases(all), name) {
				cmd.PrintErrf("automata: warning: %q in %s is not a setting, but %s is\n", name, path, envPrefix+name)
			}
		}
		cmd.SetContext(context.WithValue(cmd.Context(), envFileKey{}, file))
	}
	var errs []error
	flags.VisitAll(func(f *pflag.Flag) {
		// --help and --version aren't settings, and AUTOMATA_VERSION is a likely name in a deployment.
		if f.Changed || f.Annotations[cobra.FlagSetByCobraAnnotation] != nil || f.Annotations[notASetting] != nil {
			return
		}
		if name, value := variable(cmd.Context(), append([]string{variableOf(f.Name)}, f.Annotations[otherNames]...)...); name != "" {
			if err := flags.Set(f.Name, value); err != nil && f.Value.Type() == "bool" {
				errs = append(errs, fmt.Errorf("%s: %q is not true or false", name, value))
			} else if err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	for _, name := range pathFlags {
		if f := flags.Lookup(name); f != nil && f.Value.Type() == "string" {
			errs = append(errs, f.Value.Set(expandHome(f.Value.String())))
		}
	}
	return errors.Join(errs...)
}

// pathFlags may be set where no shell expands a ~: in an env file, or an agent's MCP settings.
var pathFlags = []string{"wallet", "data", "hub-x402-config", "tls-cert", "tls-key"}

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[2:])
	}
	return path
}

// aliases lists the variables that alsoFrom has named, under a command.
func aliases(cmd *cobra.Command) (names []string) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Annotations[otherNames]...) })
	for _, sub := range cmd.Commands() {
		names = append(names, aliases(sub)...)
	}
	return names
}

// hasSetting reports whether cmd, or a command under it, has the variable's flag.
func hasSetting(cmd *cobra.Command, name string) bool {
	found := false
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { found = found || variableOf(f.Name) == name && f.Annotations[notASetting] == nil })
	return found || slices.ContainsFunc(cmd.Commands(), func(sub *cobra.Command) bool { return hasSetting(sub, name) })
}
