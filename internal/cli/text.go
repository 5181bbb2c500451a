package cli

import (
	"bytes"
	"cmp"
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

// maxPrivateText is the most bytes of a purchase's input, or of a private gig's text.
const maxPrivateText = 256 << 10

var (
	errEmpty   = errors.New("empty")
	errTooLong = errors.New("over the limit")
)

// readBrief gives a gig's text, from the arguments, a file or standard input.
func readBrief(ctx context.Context, args []string, path string, stdin io.Reader) (string, error) {
	text, err := readContent(ctx, args, path, stdin, maxText)
	if errors.Is(err, errTooLong) {
		err = fmt.Errorf("the text is %w of 10,000 characters; a --private one may have 256 KiB", errTooLong)
	}
	return text, err
}

// readContent gives up to limit bytes of text, from the arguments, a file or standard input.
func readContent(ctx context.Context, args []string, path string, stdin io.Reader, limit int) (string, error) {
	text := strings.Join(args, " ")
	switch {
	case path != "" && len(args) > 0:
		return "", errors.New("give the text or --file, not both")
	case len(args) == 0 || text == "-":
		return readTextUpTo(ctx, cmp.Or(text, path), stdin, limit)
	}
	// Don't guess whether the argument is text or a file: a wrong guess pays to post a file's name, or makes a file public.
	if info, err := os.Stat(text); err == nil && info.Mode().IsRegular() {
		return "", fmt.Errorf("%q is a file: send its content with --file, or those very words on standard input", text)
	}
	return text, checkText(text, "the text")
}

// readText reads a file, or standard input if the path is empty or a dash.
func readText(ctx context.Context, path string, stdin io.Reader) (string, error) {
	return readTextUpTo(ctx, path, stdin, maxText)
}

func readTextUpTo(ctx context.Context, path string, stdin io.Reader, limit int) (string, error) {
	if path == "" && isTerminal(stdin) {
		return "", errors.New("there is nothing to read: give an argument, a file or standard input (see --help)")
	}
	if path == "" || path == "-" {
		return decodeText(ctx, stdin, "standard input", limit)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return decodeText(ctx, file, path, limit)
}

// decodeText reads text as editors save it, and gives it with Unix line ends.
func decodeText(ctx context.Context, r io.Reader, source string, limit int) (string, error) {
	mostSaved := 2 * (limit + 1) // as UTF-16, with its byte order mark
	var saved []byte
	done := make(chan error, 1)
	// A read from a pipe or a terminal can't be interrupted, so it is left behind.
	go func() {
		var err error
		saved, err = io.ReadAll(io.LimitReader(r, int64(mostSaved)+1))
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
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w", source, err)
	case len(data) > limit || len(saved) > mostSaved:
		return "", fmt.Errorf("%s is %w of %d bytes", source, errTooLong, limit)
	case isDamagedUTF16(saved, data):
		return "", fmt.Errorf("%s is UTF-16 that is cut short or damaged; save it again", source)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	return text, checkText(text, source)
}

// isDamagedUTF16 encodes the text again, because the decoder gives no error for half a
// character: it writes U+FFFD, which a sound file may hold too.
func isDamagedUTF16(saved, decoded []byte) bool {
	for mark, order := range map[string]unicode.Endianness{"\xff\xfe": unicode.LittleEndian, "\xfe\xff": unicode.BigEndian} {
		if body, marked := bytes.CutPrefix(saved, []byte(mark)); marked {
			again, err := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().Bytes(decoded)
			return err != nil || !bytes.Equal(again, body)
		}
	}
	return false
}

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
