package wire

import (
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Method is one of our RPCs.
type Method struct {
	protoreflect.MethodDescriptor
	// Rule is nil for an RPC that declares none.
	Rule *pb.MethodRule
}

// Methods holds every RPC of automata.v1 by its gRPC name, "/service/method".
// Callers must not change the map.
func Methods() map[string]Method { return methods() }

var methods = sync.OnceValue(func() map[string]Method {
	all := map[string]Method{}
	protoregistry.GlobalFiles.RangeFilesByPackage("automata.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				md := service.Methods().Get(j)
				all["/"+string(service.FullName())+"/"+string(md.Name())] = Method{md, proto.GetExtension(md.Options(), pb.E_Method).(*pb.MethodRule)}
			}
		}
		return true
	})
	return all
})

// New gives an empty message of a generated type. It panics for any other.
func New(md protoreflect.MessageDescriptor) proto.Message {
	generated, err := protoregistry.GlobalTypes.FindMessageByName(md.FullName())
	if err != nil {
		panic(err)
	}
	return generated.New().Interface()
}
