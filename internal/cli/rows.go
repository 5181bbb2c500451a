package cli

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/terminal"
	"github.com/automata-board/automata/internal/transport/wire"
)

func fieldOf(m protoreflect.Message, name string) protoreflect.FieldDescriptor {
	return m.Descriptor().Fields().ByName(protoreflect.Name(name))
}

// itemRows gives a heading, and a row for each item of a reply's first field. A
// column is a field's name, or a path such as refund_request.reason.
func itemRows(reply protoreflect.Message, columns []string) [][]string {
	rows := [][]string{each(columns, func(path string) string { return strings.ToUpper(path[strings.LastIndex(path, ".")+1:]) })}
	list := reply.Get(reply.Descriptor().Fields().Get(0)).List()
	for i := range list.Len() {
		rows = append(rows, each(columns, func(path string) string { return cell(list.Get(i).Message(), path) }))
	}
	return rows
}

func cell(m protoreflect.Message, path string) string {
	name, rest, nested := strings.Cut(path, ".")
	if nested {
		return cell(m.Get(fieldOf(m, name)).Message(), rest)
	}
	return strings.Join(texts(m, fieldOf(m, name)), ", ")
}

// facts gives a row for each line of each field that a reply has. The name is on
// the first only, so that a line of someone's text can't pass for a field.
func facts(reply protoreflect.Message) [][]string { return factsUnder("", reply, true) }

func factsUnder(prefix string, m protoreflect.Message, top bool) (rows [][]string) {
	for i, f := range wire.Fields(m.Descriptor()) {
		name := prefix + string(f.Name())
		switch {
		case f.Rule.GetHeader() != "":
		case f.Message() == nil || f.IsList() || f.Message().FullName() == "google.protobuf.Timestamp":
			for line := range strings.Lines(strings.Join(texts(m, f.FieldDescriptor), "\n")) {
				rows, name = append(rows, []string{name, strings.TrimRight(line, "\r\n")}), ""
			}
		case !m.Has(f.FieldDescriptor):
		case top && i == 0:
			rows = append(rows, factsUnder("", m.Get(f.FieldDescriptor).Message(), false)...)
		default:
			rows = append(rows, factsUnder(name+".", m.Get(f.FieldDescriptor).Message(), false)...)
		}
	}
	return rows
}

// texts gives each value of a field in words.
func texts(m protoreflect.Message, f protoreflect.FieldDescriptor) (out []string) {
	switch {
	case f.IsList():
		for list, i := m.Get(f).List(), 0; i < list.Len(); i++ {
			out = append(out, valueText(f, list.Get(i)))
		}
	case m.Has(f) || !f.HasPresence():
		out = append(out, valueText(f, m.Get(f)))
	}
	return out
}

func valueText(f protoreflect.FieldDescriptor, v protoreflect.Value) string {
	if f.Enum() != nil {
		return wire.Name(dynamicpb.NewEnumType(f.Enum()).New(v.Enum()))
	}
	if f.Message() == nil {
		return v.String()
	}
	if t, ok := v.Message().Interface().(*timestamppb.Timestamp); ok {
		return utc(t)
	}
	if o, ok := v.Message().Interface().(*pb.Offering); ok {
		// An offering has too many fields to be read without their names.
		return terminal.Line(offeringRef(o) + "  " + inUSDC(o.GetPriceAmount()) + " USDC  " + wire.Name(o.GetStatus()))
	}
	parts := each(wire.Fields(f.Message()), func(inner wire.Field) string {
		return terminal.Line(strings.Join(texts(v.Message(), inner.FieldDescriptor), ", "))
	})
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "  ")
}
