package operate

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/automata-board/automata/internal/auth/keyring"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// wantRefusedTwice checks that a refusal changes nothing, or a supervisor's next try would succeed.
func wantRefusedTwice(t *testing.T, c server.Config, want string) {
	t.Helper()
	for range 2 {
		wantRefusedStart(t, c, want)
	}
}

func TestADamagedDataFolderDoesNotStart(t *testing.T) {
	t.Parallel()
	for want, damage := range map[string]func(key, database string) error{
		"secret.key is missing":         func(key, _ string) error { return os.Remove(key) },
		"secret.key is not the key":     func(key, _ string) error { return os.WriteFile(key, []byte(servertest.SecretKey), 0o600) },
		"automata.db is empty":          func(_, database string) error { return os.Truncate(database, 0) },
		"secret.key but no automata.db": func(_, database string) error { return os.Remove(database) },
	} {
		s := servertest.Start(t, servertest.OnSQLite)
		s.Stop()
		c := s.Config()
		if err := damage(filepath.Join(c.Data, keyring.File), filepath.Join(c.Data, store.File)); err != nil {
			t.Fatal(err)
		}
		wantRefusedTwice(t, c, want)
	}
}

func TestAnotherSecretKeyStartsOnlyAsAReplacement(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Post(servertest.NewKey())
	s.Stop()
	c := s.Config()
	c.SecretKey = servertest.SecretKey
	wantRefusedTwice(t, c, "--secret-key is not the key")
	s.Restart(func(c *server.Config) { c.SecretKey, c.ReplaceLostKey = servertest.SecretKey, true })
	s.Restart(func(c *server.Config) { c.ReplaceLostKey = false })
}
