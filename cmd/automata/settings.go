package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/joho/godotenv"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	envPrefix   = "AUTOMATA_"
	envFileFlag = "env-file"
	// otherNames is the flag annotation that alsoFrom writes.
	otherNames = "automata_also_from"
	// notASetting is the annotation of a flag that no variable sets: a stray one
	// must not consent or name a revision for the user.
	notASetting = "automata_not_a_setting"
	// maxEnvFile keeps the refusal of a file that holds something else quick.
	maxEnvFile = 64 << 10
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

// envFile is the content of --env-file. It stays out of the process's
// environment, so that no child process inherits its secrets.
type envFile map[string]string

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
		file, err := readEnvFile(path)
		if err != nil {
			return fmt.Errorf("--%s: %w", envFileFlag, err)
		}
		for _, name := range slices.Sorted(maps.Keys(file)) {
			if strings.HasPrefix(name, envPrefix) && !hasSetting(cmd.Root(), name) {
				cmd.PrintErrf("automata: warning: %q in %s is not a setting\n", name, path)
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
			if err := flags.Set(f.Name, value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	return errors.Join(errs...)
}

// hasSetting reports whether cmd, or a command under it, has the variable's flag.
func hasSetting(cmd *cobra.Command, name string) bool {
	found := false
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { found = found || variableOf(f.Name) == name && f.Annotations[notASetting] == nil })
	return found || slices.ContainsFunc(cmd.Commands(), func(sub *cobra.Command) bool { return hasSetting(sub, name) })
}

func readEnvFile(path string) (envFile, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(data) > maxEnvFile {
		return nil, fmt.Errorf("%s is over the limit of %d bytes", path, maxEnvFile)
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) + "\n"
	values, err := godotenv.Unmarshal(text)
	if err != nil {
		// The library's error quotes the rest of the file, secrets included.
		return nil, fmt.Errorf("%s, line %d: expected NAME=value, with any quote closed", path, firstBadLine(text))
	}
	file := envFile{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		file[strings.ToUpper(name)] = values[name]
	}
	return file, nil
}

// firstBadLine finds where the first statement that can't be read starts. A
// quoted value may span lines.
func firstBadLine(text string) int {
	bad, number, statement := 1, 0, ""
	for line := range strings.Lines(text) {
		number, statement = number+1, statement+line
		if _, err := godotenv.Unmarshal(statement); err == nil {
			bad, statement = number+1, ""
		}
	}
	return bad
}
