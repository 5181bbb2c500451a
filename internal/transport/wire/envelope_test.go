package wire

import (
	"strings"
	"testing"
)

func TestPrepareEnvelopeQuotesOnlyTheObjectsAtItsPath(t *testing.T) {
	for body, want := range map[string]string{
		`{"a":[{"b": {"n": 1e999}} ,{"b":{"s":"\""}}],"b":{}}`: `{"a":[{"b": "{\"n\": 1e999}"} ,{"b":"{\"s\":\"\\\"\"}"}],"b":{}}`,
		`{"a":{"b":[{}],"c":{"b":{}}}}`:                        `{"a":{"b":[{}],"c":{"b":{}}}}`,
		`{"\u0061":{"b":{}}} more`:                             `{"\u0061":{"b":"{}"}} more`,
		`{"a":{"b":{}},`:                                       `{"a":{"b":{}},`,
		`{"a":[}`:                                              `{"a":[}`,
		``:                                                     ``,
		`{"a":{"b":[1e999]}}`:                                  "/a/b/0 must be a number that a double can hold",
		`{"c":0.` + strings.Repeat("1", 400) + `}`: "/c must be a number that a double can hold",
		`{"c":"\ud800"}`:                   "/c must be UTF-8",
		"{\"a\":{\"b\":{\"s\":\"\xff\"}}}": "/a/b must be UTF-8",
	} {
		got, err := PrepareEnvelope([]byte(body), "a", "b")
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != want {
			t.Errorf("%q gave %q, want %q", body, got, want)
		}
	}
}

func TestANumberTooSmallForADoubleIsNotZero(t *testing.T) {
	for number, whole := range map[string]bool{"0.0": true, "-0e-999": true, "0E5": true, "1e-999999999": false, "-0.1E-400": false} {
		if _, ok := wholeNumber(number); ok != whole {
			t.Errorf("%s is whole: %v, want %v", number, ok, whole)
		}
	}
}
