package wire

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"buf.build/go/protovalidate"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Validate checks a request against the limits in its proto. The error is
// Violations, with paths and values spelt as JSON has them, unless a rule
// itself is broken.
func Validate(m proto.Message) error {
	if proto.Size(m) == 0 && validWhenEmpty(m.ProtoReflect().Descriptor()) {
		return nil
	}
	var found Violations
	if err := protovalidate.Validate(m); err != nil {
		failed, ok := errors.AsType[*protovalidate.ValidationError](err)
		if !ok {
			return err
		}
		for _, v := range failed.Violations {
			path, f := locate(m.ProtoReflect().Descriptor(), v.Proto.GetField())
			if v.FieldDescriptor == nil && v.RuleDescriptor == nil && !strings.Contains(v.Proto.GetRuleId(), ".") && v.Proto.GetRuleId() != "required" {
				// A rule on a whole message has the name of the field at fault as its id.
				path = join(path, v.Proto.GetRuleId())
			}
			found.addOnce(path, explain(f, v.Proto))
		}
	}
	checkText("", m.ProtoReflect(), &found)
	if len(found) == 0 {
		return nil
	}
	return found
}

// validWhenEmpty spares the commonest request, a listing with no filter, its rules.
var validWhenEmpty = memo(func(md protoreflect.MessageDescriptor) bool {
	kind, err := protoregistry.GlobalTypes.FindMessageByName(md.FullName())
	return err == nil && protovalidate.Validate(kind.New().Interface()) == nil
})

// Complete adds the broken limits of a half-read request to the fields that
// couldn't be read, so that the sender learns of all its mistakes at once.
func (vs Violations) Complete(m proto.Message) Violations {
	broken, _ := errors.AsType[Violations](Validate(m))
	for _, v := range broken {
		vs.addOnce(v.GetField(), v.GetMessage())
	}
	return vs
}

func locate(md protoreflect.MessageDescriptor, at *validate.FieldPath) (path string, f Field) {
	for _, step := range at.GetElements() {
		fd := md.Fields().ByName(protoreflect.Name(step.GetFieldName()))
		if fd == nil { // a oneof
			return join(path, step.GetFieldName()), Field{}
		}
		f, md = Fields(md)[fd.Index()], fd.Message()
		path = join(path, f.Key)
		if step.HasIndex() {
			path += fmt.Sprintf("[%d]", step.GetIndex())
		}
	}
	return path, f
}

func explain(f Field, v *validate.Violation) string {
	switch rule := v.GetRuleId(); {
	case rule == "required":
		return "is required"
	case rule == "string.pattern" && f.Rule.GetPatternHint() != "":
		return f.Rule.GetPatternHint()
	case strings.HasPrefix(rule, "enum."):
		return "must be " + oneOf(f)
	default:
		return strings.TrimPrefix(v.GetMessage(), "value ")
	}
}

// checkText applies the two rules that hold for all strings: embedded JSON is
// JSON, and text is UTF-8 with no NUL, which SQL engines cut at or refuse.
func checkText(parent string, m protoreflect.Message, found *Violations) {
	for _, f := range Fields(m.Descriptor()) {
		if f.Kind() != protoreflect.StringKind && f.Kind() != protoreflect.MessageKind || !m.Has(f.FieldDescriptor) {
			continue
		}
		v := m.Get(f.FieldDescriptor)
		if !f.IsList() {
			checkValue(parent, f, v, found)
			continue
		}
		for i := range v.List().Len() {
			checkValue(parent, f, v.List().Get(i), found)
		}
	}
}

func checkValue(parent string, f Field, v protoreflect.Value, found *Violations) {
	switch embedded := f.Rule.GetEmbedded(); {
	case f.Kind() == protoreflect.MessageKind:
		checkText(join(parent, f.Key), v.Message(), found)
	case embedded == pb.Embedded_EMBEDDED_UNSPECIFIED:
		if strings.ContainsRune(v.String(), 0) {
			found.addOnce(join(parent, f.Key), "must not contain a NUL character")
		} else if !utf8.ValidString(v.String()) {
			found.addOnce(join(parent, f.Key), "must be UTF-8")
		}
	case !jsontext.Value(v.String()).IsValid(tolerant):
		found.addOnce(join(parent, f.Key), "must be JSON")
	case Deeper([]byte(v.String()), MaxDepth):
		found.addOnce(join(parent, f.Key), fmt.Sprintf("must be nested at most %d levels deep", MaxDepth))
	case embedded == pb.Embedded_EMBEDDED_OBJECT && jsontext.Value(v.String()).Kind() != '{':
		found.addOnce(join(parent, f.Key), "must be a JSON object")
	}
}
