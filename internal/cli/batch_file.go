package cli

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxBatchFile is the most bytes of a batch file, which is held whole.
const maxBatchFile = 64 << 20

// batchLine is one item of a batch file.
type batchLine struct {
	number int
	// text is the line, or with isJSON its value in compact form.
	text   string
	isJSON bool
	// key is the same wherever the line stands, so an edit of the file leaves other items as they are.
	key string
	// flaw, if set, is why the line can't be sent.
	flaw error
}

// digest is the same for a JSON value however a program orders its keys or escapes its text.
func (l batchLine) digest() string {
	content := jsontext.Value(l.text)
	if l.isJSON {
		_ = content.Format(jsontext.ReorderRawObjects(true)) // what it refuses stays as it is
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(content))
}

// batchSource is the same for every path to a batch file, and is "-" for every pipe.
func batchSource(path string) (string, error) {
	if path == "-" {
		return path, nil
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "-", err
	}
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = dir + "/" + path // filepath.Join would cancel a link against a ".." that follows it
	}
	return filepath.EvalSymlinks(path)
}

// readBatch gives the items of a batch file. What fits has against a line is its flaw.
func readBatch(ctx context.Context, path string, stdin io.Reader, fits func(batchLine) error) ([]batchLine, error) {
	content, err := readTextUpTo(ctx, path, stdin, maxBatchFile)
	if err != nil {
		return nil, err
	}
	var (
		isJSON = slices.Contains([]string{".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(path)))
		lines  []batchLine
		seen   = map[string]int{}
	)
	for i, text := range strings.Split(content, "\n") {
		// Files that were joined have a byte order mark each.
		if text = strings.TrimRight(strings.TrimPrefix(text, "\ufeff"), " "); strings.TrimSpace(text) == "" {
			continue
		}
		line, err := newBatchLine(i+1, text, isJSON)
		if err == nil {
			err = fits(line)
		}
		line.flaw = err
		digest := line.digest()
		seen[digest]++
		line.key = fmt.Sprintf("%s-%d", digest, seen[digest])
		lines = append(lines, line)
	}
	return lines, nil
}

// flawsOf names the lines that can't be sent, if there are any.
func flawsOf(path string, lines []batchLine) error {
	var bad []error
	for _, line := range lines {
		if line.flaw != nil {
			bad = append(bad, fmt.Errorf("%s, line %d: %w", path, line.number, line.flaw))
		}
	}
	const shown = 10
	if len(bad) > 0 {
		return fmt.Errorf("%d of %d lines can't be sent:\n%w", len(bad), len(lines), errors.Join(bad[:min(len(bad), shown)]...))
	}
	return nil
}

// stringOrZeroFraction finds the ".0" of 3.0. It matches strings too, so as to pass over them.
var stringOrZeroFraction = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\.0+\b`)

func newBatchLine(number int, text string, isJSON bool) (batchLine, error) {
	line := batchLine{number: number, text: text, isJSON: isJSON}
	if !isJSON {
		return line, nil
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(text)); err != nil {
		return line, fmt.Errorf("not one whole JSON value: %w", err)
	}
	// Spreadsheets and data frames write 3 as 3.0, which a seller's program may not take for an integer.
	line.text = stringOrZeroFraction.ReplaceAllStringFunc(compact.String(), func(match string) string {
		if match[0] == '"' {
			return match
		}
		return ""
	})
	return line, nil
}
