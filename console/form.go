package console

import (
	"crypto/rand"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

// submission is the form that a request posted, if it did.
type submission struct {
	values  url.Values
	reply   proto.Message
	refusal *fault.Error
	// filled is set if the form is to be drawn again with these values.
	filled bool
	// shown is set once it has been, and placed holds the names of the inputs that it has.
	shown  bool
	placed []string
}

// pendingField carries a form through the steps of signing, so that nothing typed is lost.
const pendingField = "pending"

// pending gives the form that another one carries, or nil.
func pending(values url.Values) url.Values {
	if carried, _ := url.ParseQuery(values.Get(pendingField)); carried.Has("do") {
		return carried
	}
	return nil
}

// form is a form being drawn.
type form struct {
	// Do names the action. ID is the request's id, which tells a page's forms of
	// one action apart.
	Do, ID        string
	Once, Pending string
	Weighty       bool
	// sent is empty unless this is the form that comes back filled.
	sent *submission
}

func (v *visit) posted(do, id string) bool {
	return v.sent.values.Get("do") == do && v.sent.values.Get("id") == id
}

// Form starts a form.
func (v *visit) Form(do, id string) form {
	f := form{Do: do, ID: id, Once: rand.Text(), Weighty: v.actions[do].weighty, sent: new(submission)}
	if v.actions[do].signs {
		f.Pending = v.sent.values.Encode()
	} else if v.posted(do, id) {
		f.Pending = v.sent.values.Get(pendingField)
	}
	if v.sent.filled && v.posted(do, id) {
		f.sent, v.sent.shown = &v.sent, true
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

// Stray is what the page's forms haven't said of a refusal, as when its form has gone after a race.
func (v *visit) Stray() string {
	switch refusal := v.sent.refusal; {
	case refusal == nil:
		return ""
	case !v.sent.shown:
		return explain(refusal)
	default:
		return explainFields(slices.DeleteFunc(slices.Clone(refusal.Violations), func(f *pb.FieldViolation) bool { return slices.Contains(v.sent.placed, fieldOf(f)) }))
	}
}

// Unsent gives the texts of a form that should have come back filled, and is no longer on the page.
func (v *visit) Unsent() (texts []string) {
	const longEnough = 40 // shorter ones are ids, or are soon typed again
	for _, name := range slices.Sorted(maps.Keys(v.sent.values)) {
		if text := v.sent.values.Get(name); v.sent.filled && !v.sent.shown && len(text) > longEnough && strings.Contains(text, " ") {
			texts = append(texts, text)
		}
	}
	return texts
}

// Error is the form's refusal in words. What is wrong with an input is said beside it.
func (f form) Error() string {
	switch refusal := f.sent.refusal; {
	case refusal == nil:
		return ""
	case len(refusal.Violations) > 0:
		return "Nothing was saved. Correct what is marked, and send it again."
	default:
		return explain(refusal)
	}
}

// field is one input of a form.
type field struct {
	Kind, ID, Name, Label, Hint string
	Value, Error                string
	Checked                     bool
	Options                     []string
	filled                      bool
}

// leastAmount finds the one amount that a refusal gives in atomic units.
var leastAmount = regexp.MustCompile(`at least \d+`)

// Field describes an input. kind is "area", "select", "checkbox", "usdc", "url" or "text".
func (f form) Field(kind, name, label string, hint ...string) field {
	out := field{Kind: kind, ID: f.Do + "-" + f.ID + "-" + name, Name: name, Label: label, Hint: strings.Join(hint, " "), filled: f.sent.filled}
	if kind == "usdc" {
		out.Name = usdcPrefix + name
	}
	out.Value = f.sent.values.Get(out.Name)
	out.Checked, f.sent.placed = out.Value != "", append(f.sent.placed, name)
	if f.sent.refusal != nil {
		for _, v := range f.sent.refusal.Violations {
			if fieldOf(v) == name {
				out.Error = plain("this " + v.GetMessage())
			}
		}
	}
	if kind == "usdc" {
		out.Error = leastAmount.ReplaceAllStringFunc(out.Error, func(words string) string { return "at least " + inUSDC(strings.TrimPrefix(words, "at least ")) })
	}
	return out
}

// Filled reports whether the form comes back with what was typed, and so must not be folded away.
func (f form) Filled() bool { return f.sent.filled }

// Seen gives the revision, version or delivery that a hidden input is to name. A form that comes
// back filled keeps the one that it was typed for, until its sender has been told of the newer one.
func (f form) Seen(name string, current int32) string {
	told := f.sent.refusal != nil && slices.Contains(staleReasons, f.sent.refusal.Reason)
	if sent := f.sent.values.Get(name); sent != "" && !told {
		return sent
	}
	return strconv.Itoa(int(current))
}

var staleReasons = []pb.ErrorReason{pb.ErrorReason_ERROR_REASON_STALE_REVISION, pb.ErrorReason_ERROR_REASON_STALE_DELIVERY}

// Has reports whether a box of a group was ticked, or else is by default.
func (f form) Has(name, value string, byDefault bool) bool {
	if !f.sent.filled {
		return byDefault
	}
	return slices.Contains(f.sent.values[name], value)
}

// Or gives the field a value to start with.
func (f field) Or(value string) field {
	if !f.filled {
		f.Value, f.Checked = value, value != ""
	}
	return f
}

// Of gives a select its options.
func (f field) Of(options ...string) field {
	f.Options = options
	return f
}
