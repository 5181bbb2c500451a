package wire

import (
	"sync"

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
				all["/"+string(service.FullName())+"/"+string(md.Name())] = Method{md, MethodRule(md)}
			}
		}
		return true
	})
	return all
})
