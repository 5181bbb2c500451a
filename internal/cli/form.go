package cli

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/automata-board/automata/internal/transport/schema"
	"github.com/automata-board/automata/internal/transport/wire"
)

// flagNames holds the fields whose own names would read badly as flags.
var flagNames = map[protoreflect.Name]string{
	"q": "search", "criteria": "criterion", "capabilities": "capability", "statuses": "status", "public_receipt_consent": "public",
}

// form fills a request from a command's arguments and flags.
type form struct {
	message protoreflect.MessageDescriptor
	params  []*input
	inputs  []*input
	// whole is false where the call itself fills the other fields.
	whole bool
}

// input is what was typed for one field. It is a pflag.Value.
type input struct {
	wire.Field
	values []string
}

func newForm(cmd *cobra.Command, md protoreflect.MessageDescriptor, params []string, whole bool) *form {
	f := &form{message: md, params: make([]*input, len(params)), whole: whole}
	hasPages, arguments := md.Fields().ByName("page_token") != nil, ""
	for _, field := range wire.Fields(md) {
		in, name := &input{Field: field}, field.Name()
		if i := slices.Index(params, strings.ToUpper(string(name))); i >= 0 {
			f.params[i] = in
			arguments += fmt.Sprintf("\n  %-9s %s", params[i], in.help())
		} else if whole && (!hasPages || name != "page_token" && name != "limit") {
			in.addFlag(cmd)
		} else {
			continue
		}
		f.inputs = append(f.inputs, in)
	}
	cmd.Long = cmd.Short + "\n" + arguments
	return f
}

func (in *input) addFlag(cmd *cobra.Command) {
	name := cmp.Or(flagNames[in.Name()], strings.ReplaceAll(string(in.Name()), "_", "-"))
	flag := cmd.Flags().VarPF(in, name, "", in.help())
	flag.Annotations = map[string][]string{notASetting: {"true"}}
	if in.Kind() == protoreflect.BoolKind {
		flag.NoOptDefVal = "true"
	}
	if in.Name() == "idempotency_key" {
		flag.Usage += " The default is a new key, so give one to retry safely."
	} else if (schema.Builder{Side: schema.Request}).Required(in.Field) {
		flag.Usage += " Required."
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}

func (in *input) help() string {
	// pflag would take a word in backquotes for the name of the value.
	text := strings.ReplaceAll(schema.Comment(in.FieldDescriptor), "`", "")
	if in.Enum() != nil {
		text += " One of " + strings.ReplaceAll(strings.ToLower(strings.Join(in.Choices(), ", ")), "_", "-") + "."
	}
	if in.IsList() {
		text += " Repeat the flag for each."
	}
	return text
}

func (in *input) String() string { return strings.Join(in.values, ", ") }

func (in *input) Type() string {
	switch in.Kind() {
	case protoreflect.BoolKind:
		return "bool"
	case protoreflect.Int32Kind:
		return "int"
	case protoreflect.MessageKind:
		return "time"
	default:
		return "text"
	}
}

func (in *input) Set(s string) error {
	if !utf8.ValidString(s) {
		return fmt.Errorf("%s must be UTF-8", in.Key)
	}
	if in.Enum() != nil {
		s = strings.ReplaceAll(s, "-", "_")
	}
	in.values = append(in.values, strings.TrimSpace(s))
	return nil
}

// request reads the input as the server would, so a mistake costs no sign-in.
func (f *form) request(args []string) (proto.Message, error) {
	for i, arg := range args {
		if err := f.params[i].Set(arg); err != nil {
			return nil, err
		}
	}
	body := map[string]any{}
	for _, in := range f.inputs {
		switch {
		case len(in.values) > 0 && in.IsList():
			body[in.Key] = in.values
		case len(in.values) > 0:
			body[in.Key] = in.values[len(in.values)-1]
		case in.Name() == "idempotency_key":
			body[in.Key] = rand.Text()
		}
	}
	text, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	req := wire.New(f.message)
	if err := wire.Unmarshal(text, req); err != nil || !f.whole {
		return req, err
	}
	return req, wire.Validate(req)
}
