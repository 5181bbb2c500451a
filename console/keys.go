package console

import (
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

var keyPages = []page{
	{path: "/workspace/staff/keys", template: "staff-keys", title: "Staff: keys", load: loadKeys, private: true},
}

var keyActions = map[string]action{
	"RotateKey": {rpc: pb.OperatorService_RotateKey_FullMethodName, done: rotationNotice, weighty: true},
	"RetireKey": {rpc: pb.OperatorService_RetireKey_FullMethodName, done: retirementNotice, weighty: true},
}

type keysPage struct {
	Keys []*pb.BoardKey
	// Next has the ids of the keys that can become current.
	Next []string
}

func loadKeys(v *visit) (any, error) {
	list, err := v.operator.ListKeys(v.ctx, new(pb.ListKeysRequest))
	p := keysPage{Keys: list.GetKeys()}
	for _, k := range p.Keys {
		if k.GetStatus() == pb.KeyStatus_KEY_STATUS_NEXT {
			p.Next = append(p.Next, k.GetId())
		}
	}
	return p, err
}

func rotationNotice(reply proto.Message) string {
	var id string
	for _, k := range reply.(*pb.RotateKeyResponse).GetKeys() {
		if k.GetStatus() == pb.KeyStatus_KEY_STATUS_CURRENT {
			id = k.GetId()
		}
	}
	return "The current key is now " + id + ". Take a new backup, since earlier ones lack it."
}

func retirementNotice(reply proto.Message) string {
	k := reply.(*pb.RetireKeyResponse).GetKey()
	return "The key " + k.GetId() + " is retired. " + k.GetAdvice()
}
