package cli

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// backupWarnings takes a backup, and gives what it printed on standard error.
func backupWarnings(t *testing.T, data string) string {
	t.Helper()
	var warnings strings.Builder
	args := []string{"backup", "--data", data, filepath.Join(t.TempDir(), "backup")}
	root := rootCommand(args...)
	root.SetOut(io.Discard)
	root.SetErr(&warnings)
	root.SetArgs(args)
	if err := root.ExecuteContext(t.Context()); err != nil {
		t.Fatal(err)
	}
	return warnings.String()
}

func TestBackupWarnsIfItCannotRestoreTheBoard(t *testing.T) {
	s := servertest.Start(t, servertest.OnSQLite)
	data := s.Config().Data
	if warnings := backupWarnings(t, data); warnings != "" {
		t.Errorf("a whole backup gave %q", warnings)
	}
	t.Run("with a stale secret.key", func(t *testing.T) {
		s.Restart(func(c *server.Config) { c.SecretKey, c.ReplaceLostKey = servertest.SecretKey, true })
		contains(t, backupWarnings(t, data), "secret.key lacks a key that the board needs, so keep your --secret-key")
	})
	t.Run("without a secret.key", func(t *testing.T) {
		other := servertest.Start(t, servertest.OnSQLite, func(c *server.Config) { c.SecretKey = servertest.SecretKey })
		contains(t, backupWarnings(t, other.Config().Data), "has no secret.key, so keep your --secret-key")
	})
	t.Run("after a move to PostgreSQL", func(t *testing.T) {
		t.Setenv("AUTOMATA_DATABASE", "postgres://127.0.0.1:1/none")
		contains(t, backupWarnings(t, data), "AUTOMATA_DATABASE is set", "pg_dump")
	})
}
