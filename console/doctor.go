package console

import (
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

var doctorPages = []page{
	{path: "/workspace/staff/doctor", template: "staff-doctor", title: "Staff: doctor", load: loadDoctor, private: true},
}

var doctorActions = map[string]action{
	"CheckSetup": {rpc: pb.OperatorService_CheckSetup_FullMethodName},
}

// loadDoctor reads nothing, so no service is there to turn others away from the form.
func loadDoctor(v *visit) (any, error) {
	if !v.Can("hub:operate") {
		return nil, fault.New(pb.ErrorReason_ERROR_REASON_SCOPE_MISSING, "this page needs the scope hub:operate")
	}
	return v.Reply("CheckSetup", ""), nil
}
