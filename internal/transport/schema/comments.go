package schema

import (
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/automata-board/automata/gen/spec"
)

// Comment gives the comment above a declaration of automata.v1 as one line.
func Comment(d protoreflect.Descriptor) string {
	twin, err := commented().FindDescriptorByName(d.FullName())
	if err != nil {
		return ""
	}
	return strings.Join(strings.Fields(twin.ParentFile().SourceLocations().ByDescriptor(twin).LeadingComments), " ")
}

// commented panics only if the embedded image is damaged, which no input can cause.
var commented = sync.OnceValue(func() *protoregistry.Files {
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(spec.Descriptors, &set); err != nil {
		panic(err)
	}
	files, err := protodesc.FileOptions{AllowUnresolvable: true}.NewFiles(&set)
	if err != nil {
		panic(err)
	}
	return files
})
