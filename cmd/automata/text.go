package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxText is more bytes than a gig's text, an env file, a receipt or a key set takes, and keeps
// the refusal of a large input quick.
const maxText = 64 << 10

// readBrief gives a gig's text, from the arguments, a file or standard input.
func readBrief(ctx context.Context, args []string, path string, stdin io.Reader) (string, error) {
	text := strings.Join(args, " ")
	switch {
	case path != "" && len(args) > 0:
		return "", errors.New("give the text or --file, not both")
	case len(args) == 0:
		return readText(ctx, path, stdin)
	case text == "-":
		return readText(ctx, text, stdin)
	}
	// Either guess would be costly: a fee paid for a file's name, or a file made public.
	if info, err := os.Stat(text); err == nil && info.Mode().IsRegular() {
		return "", fmt.Errorf("%q is a file: post its content with --file, or those very words on standard input", text)
	}
	return text, checkText(text, "the text")
}

// readText reads a file, or standard input if the path is empty or a dash.
func readText(ctx context.Context, path string, stdin io.Reader) (string, error) {
	if path == "" && isTerminal(stdin) {
		return "", errors.New("there is nothing to read: give an argument, a file or standard input (see --help)")
	}
	if path == "" || path == "-" {
		return decodeText(ctx, stdin, "standard input")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return decodeText(ctx, file, path)
}

// decodeText reads text as editors save it, and gives it with Unix line ends.
func decodeText(ctx context.Context, r io.Reader, source string) (string, error) {
	var data []byte
	done := make(chan error, 1)
	// A read from a pipe or a terminal can't be interrupted, so it is left behind.
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxText+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", fmt.Errorf("interrupted while reading %s", source)
	case err := <-done:
		if err != nil {
			return "", fmt.Errorf("%s: %w", source, err)
		}
	}
	if len(data) > maxText {
		return "", fmt.Errorf("%s is over the limit of %d bytes", source, maxText)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	return text, checkText(text, source)
}

var errEmpty = errors.New("empty")

func checkText(text, source string) error {
	if strings.TrimSpace(text) == "" {
		return fmt.Errorf("%s is %w", source, errEmpty)
	}
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return fmt.Errorf("%s, line %d: not UTF-8 text; save it as UTF-8", source, i+1)
		}
	}
	return nil
}
