package wire

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xrash/smetrics"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

const (
	// maxIgnored keeps a challenge that names unknown fields within a header.
	maxIgnored = 4
	// ignoredNumber is the unknown protobuf field in which a request carries its
	// unknown JSON fields from an adapter to the service.
	ignoredNumber protowire.Number = 51400
)

func nearest(md protoreflect.MessageDescriptor, key string) string {
	distance := func(f Field) int { return smetrics.WagnerFischer(strings.ToLower(key), f.Key, 1, 1, 2) }
	inBody := slices.DeleteFunc(slices.Clone(Fields(md)), func(f Field) bool { return f.Rule.GetHeader() != "" })
	return slices.MinFunc(inBody, func(a, b Field) int { return distance(a) - distance(b) }).Key
}

func keepIgnored(m protoreflect.Message, ignored Violations) {
	for _, v := range ignored {
		data, _ := proto.Marshal(v) // fails only for invalid UTF-8, which leaves the name out
		m.SetUnknown(protowire.AppendBytes(protowire.AppendTag(m.GetUnknown(), ignoredNumber, protowire.BytesType), data))
	}
}

// Ignored lists the first unknown fields of requests that have a field `strict`.
func Ignored(requests ...proto.Message) (ignored Violations) {
	for _, m := range requests {
		for rest := m.ProtoReflect().GetUnknown(); len(rest) > 0 && len(ignored) < maxIgnored; {
			number, kind, tagSize := protowire.ConsumeTag(rest)
			_, _, size := protowire.ConsumeField(rest) // a message's unknown fields are well formed
			v := &pb.FieldViolation{Field: fmt.Sprintf("number %d", number), Message: "is not a known field"}
			if data, _ := protowire.ConsumeBytes(rest[tagSize:]); number == ignoredNumber && kind == protowire.BytesType && len(data) < 400 {
				_ = proto.Unmarshal(data, v) // a gRPC client that forged the field garbles its own warning
			}
			ignored, rest = append(ignored, v), rest[size:]
		}
	}
	return ignored
}
