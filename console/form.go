package console

import (
	"net/url"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/internal/transport/fault"
)

// submission is the form that a request posted, if it did.
type submission struct {
	values  url.Values
	reply   proto.Message
	refusal *fault.Error
	// shown is set once the form has been drawn again, with its refusal.
	shown bool
}

// form is a form being drawn. If it is the one that was just refused, it has
// its input and its errors.
type form struct {
	// Do names the action. ID is the request's id, which tells a page's forms of
	// one action apart.
	Do, ID  string
	values  url.Values
	refusal *fault.Error
}

func (v *visit) posted(do, id string) bool {
	return v.sent.values.Get("do") == do && v.sent.values.Get("id") == id
}

// Form starts a form.
func (v *visit) Form(do, id string) form {
	f := form{Do: do, ID: id}
	if v.sent.refusal != nil && v.posted(do, id) {
		f.values, f.refusal, v.sent.shown = v.sent.values, v.sent.refusal, true
	}
	return f
}

// Reply gives the answer to the form, if it was just posted and served.
func (v *visit) Reply(do, id string) proto.Message {
	if v.posted(do, id) {
		return v.sent.reply
	}
	return nil
}

// Sent gives a field of the form that was just posted.
func (v *visit) Sent(name string) string { return v.sent.values.Get(name) }

// Stray is a refusal whose form is no longer on the page, as after a race.
func (v *visit) Stray() string {
	if v.sent.refusal == nil || v.sent.shown {
		return ""
	}
	return sentence(v.sent.refusal.Message)
}

// Error is the form's refusal in words.
func (f form) Error() string {
	if f.refusal == nil {
		return ""
	}
	return sentence(f.refusal.Message)
}

// field is one input of a form.
type field struct {
	Kind, ID, Name, Label, Hint string
	Value, Error                string
	Checked                     bool
	Options                     []string
	refused                     bool
}

// Field describes an input. kind is "area", "select", "checkbox" or an input's type.
func (f form) Field(kind, name, label string, hint ...string) field {
	out := field{
		Kind: kind, ID: f.Do + "-" + f.ID + "-" + name, Name: name, Label: label, Hint: strings.Join(hint, " "),
		Value: f.values.Get(name), refused: f.refusal != nil,
	}
	out.Checked = out.Value != ""
	if f.refusal != nil {
		for _, v := range f.refusal.Violations {
			if path, _, _ := strings.Cut(v.GetField(), "["); path == name {
				out.Error = sentence("this " + v.GetMessage())
			}
		}
	}
	return out
}

// Has reports whether a box of a group was ticked, or else is by default.
func (f form) Has(name, value string, byDefault bool) bool {
	if f.refusal == nil {
		return byDefault
	}
	return slices.Contains(f.values[name], value)
}

// Or gives the field a value to start with.
func (f field) Or(value string) field {
	if !f.refused {
		f.Value = value
	}
	return f
}

// Of gives a select its options.
func (f field) Of(options ...string) field {
	f.Options = options
	return f
}
