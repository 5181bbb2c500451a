package files

import (
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/transport/wire"
)

func TestDoctorWritesReadsAndDeletesInABucket(t *testing.T) {
	t.Parallel()
	prefix, c := seaweed.Prefix(t), server.Defaults()
	c.Listen, c.GRPCListen, c.Data = "127.0.0.1:0", "127.0.0.1:0", t.TempDir()
	inBucket(prefix)(&c)
	prefix.Copy("other", "doctor_test.go") // it also waits for a new store to take writes
	if reply := server.Diagnose(t.Context(), c); !reply.GetOk() || !strings.Contains(string(wire.Marshal(reply)), "written to the bucket") || len(prefix.List()) != 1 {
		t.Errorf("it left %v, and says %v", prefix.List(), reply)
	}
	c.S3Key.Secret = "not the secret"
	if reply := server.Diagnose(t.Context(), c); reply.GetOk() || !strings.Contains(string(wire.Marshal(reply)), "AWS_ACCESS_KEY_ID") {
		t.Errorf("with a wrong key it says %v", reply)
	}
}
