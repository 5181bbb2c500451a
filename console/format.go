package console

import (
	"html/template"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

// formats turn values into text for people. None of them makes markup.
var formats = template.FuncMap{
	"name":      wire.Name,
	"label":     func(e protoreflect.Enum) string { return words(wire.Name(e)) },
	"words":     words,
	"sentence":  sentence,
	"iso":       func(t *timestamppb.Timestamp) string { return t.AsTime().Format(time.RFC3339) },
	"when":      func(t *timestamppb.Timestamp) string { return t.AsTime().Format("2 Jan 2006, 15:04 UTC") },
	"usdc":      inUSDC,
	"amount":    amount,
	"short":     short,
	"equalFold": strings.EqualFold,
	"lines":     func(items []string) string { return strings.Join(items, "\n") },
	"list":      func(items ...string) []string { return items },
	"scopes":    allScopes,
}

func capital(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if size == 0 {
		return s
	}
	return string(unicode.ToUpper(first)) + s[size:]
}

// words turns a name such as IN_PROGRESS into "In progress".
func words(name string) string { return capital(strings.ToLower(strings.ReplaceAll(name, "_", " "))) }

func sentence(s string) string { return capital(strings.TrimSuffix(s, ".")) + "." }

func inUSDC(atomic string) string {
	n, err := strconv.ParseUint(atomic, 10, 64)
	if err != nil {
		return atomic + " atomic units"
	}
	return money.Amount(n).String() + " USDC"
}

// amount names USDC only where the asset is that.
func amount(atomic, network, asset string) string {
	if known, ok := x402.USDC(network); ok && strings.EqualFold(known.Address.Hex(), asset) {
		return inUSDC(atomic)
	}
	return atomic + " atomic units"
}

func short(s string) string {
	if runes := []rune(s); len(runes) > 20 {
		return string(runes[:8]) + "…" + string(runes[len(runes)-4:])
	}
	return s
}
