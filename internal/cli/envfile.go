package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"
)

// envFile is the content of --env-file. It stays out of the process's
// environment, so that no child process inherits its secrets.
type envFile map[string]string

// readEnvFile's errors quote no value, as the library's would.
func readEnvFile(ctx context.Context, path string) (envFile, error) {
	text, err := readText(ctx, path, strings.NewReader(""))
	if err != nil && !errors.Is(err, errEmpty) {
		return nil, err
	}
	// A statement is a line, or several if a quote spans them.
	first, number, statement := 1, 0, ""
	defined := map[string]bool{}
	for line := range strings.Lines(text + "\n") {
		number, statement = number+1, statement+line
		values, err := godotenv.Unmarshal(statement)
		if err != nil {
			continue
		}
		for name := range values {
			if doubt := ambiguity(name, statement, defined); doubt != "" {
				return nil, fmt.Errorf("%s, line %d: %s", path, first, doubt)
			}
			defined[name] = true
		}
		first, statement = number+1, ""
	}
	values, err := godotenv.Unmarshal(text + "\n")
	if err != nil {
		return nil, fmt.Errorf("%s, line %d: expected NAME=value, with any quote closed", path, first)
	}
	file := envFile{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		file[strings.ToUpper(name)] = values[name]
	}
	return file, nil
}

var reference = regexp.MustCompile(`(\\?)\$\{?([A-Z0-9_]+)`)

// ambiguity names what the library would read in silence, and likely not as it was meant.
func ambiguity(name, statement string, defined map[string]bool) string {
	value := strings.TrimSpace(statement[strings.IndexAny(statement, "=:")+1:])
	switch {
	case name == "" || strings.ContainsAny(name, " \t"):
		return "expected NAME=value, with one word before the ="
	case strings.HasPrefix(value, "#"):
		return "a # right after the = could be a value or a comment: put the value in single quotes, or the comment on its own line"
	case strings.HasPrefix(value, "'"):
		return ""
	case !strings.HasPrefix(value, `"`):
		value, _, _ = strings.Cut(value, " #")
	}
	for _, found := range reference.FindAllStringSubmatch(value, -1) {
		if found[1] == "" && !defined[found[2]] {
			return "a $ refers to a name that no earlier line sets: write the value out, in single quotes"
		}
	}
	return ""
}
