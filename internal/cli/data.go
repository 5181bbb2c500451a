package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2/maybe"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/internal/auth/keyring"
	"github.com/automata-board/automata/internal/blob"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/store"
)

func backupCommand() *cobra.Command {
	data := server.Defaults().Data
	cmd := &cobra.Command{
		Use:   "backup FOLDER",
		Short: "Copy an SQLite board, running or not, into a new folder",
		Long: "Copy an SQLite board, as of one moment, into a new folder. The server may be running.\n" +
			"The copy includes the secret keys and the files, if the data folder has them. To restore, serve a copy of the backup with --data.",
		Example: "  automata backup --data /var/lib/automata /backups/automata-monday",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			lacks, err := backup(cmd.Context(), data, filepath.Clean(args[0]))
			if err != nil {
				return err
			}
			if lacks.files > 0 {
				cmd.PrintErrf("automata: warning: the backup lacks %d of the board's files: they are in its bucket, or were erased meanwhile\n", lacks.files)
			}
			if lacks.keyFile {
				cmd.PrintErrf("automata: warning: %s has no %s, so keep your --secret-key with the backup\n", data, keyring.File)
			} else if lacks.neededKey {
				cmd.PrintErrf("automata: warning: %s lacks a key that the board needs, so keep your --secret-key with the backup\n", filepath.Join(data, keyring.File))
			}
			if name, _ := variable(cmd.Context(), variableOf("database")); name != "" {
				cmd.PrintErrf("automata: warning: %s is set, but this is a copy of the SQLite database in %s; back PostgreSQL up with pg_dump\n", name, data)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Backed up to %s\n", args[0])
			return err
		},
	}
	cmd.Flags().StringVar(&data, "data", data, "folder of the board")
	return cmd
}

// leftOut is what a board needs and its data folder didn't have.
type leftOut struct {
	keyFile, neededKey bool
	files              int
}

// backup gives the folder its name only once it is whole.
func backup(ctx context.Context, from, to string) (lacks leftOut, err error) {
	if _, err := os.Lstat(to); err == nil {
		return lacks, fmt.Errorf("%s exists; a backup goes into a new folder", to)
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return lacks, err
	}
	partial, err := os.MkdirTemp(filepath.Dir(to), filepath.Base(to)+".partial")
	if err != nil {
		return lacks, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(partial)) }()
	earlierKeys, err := readKeys(from)
	if err != nil {
		return lacks, err
	}
	if err := store.Backup(ctx, from, partial); err != nil {
		return lacks, err
	}
	if lacks.files, err = blob.Backup(ctx, from, partial); err != nil {
		return lacks, err
	}
	keys, err := readKeys(from)
	if err != nil {
		return lacks, err
	}
	// The copy of the database may need a key that was made, or one that was retired, while it was taken.
	if !bytes.Equal(keys, earlierKeys) {
		keys = slices.Concat(earlierKeys, []byte("\n"), keys)
	}
	if lacks.keyFile = keys == nil; !lacks.keyFile {
		if err := maybe.WriteFile(filepath.Join(partial, keyring.File), keys, 0o600); err != nil {
			return lacks, err
		}
	}
	lacks.neededKey = lacksNeededKey(ctx, partial)
	return lacks, os.Rename(partial, to)
}

// lacksNeededKey reports whether a board would refuse to start with the keys in its folder.
// They go stale once it is served with --secret-key and rotated.
func lacksNeededKey(ctx context.Context, folder string) bool {
	found, err := store.Inspect(ctx, store.Options{Folder: folder})
	if err != nil || found.Key == nil {
		return false // this release can't read the schema, and the copy is still worth having
	}
	_, err = keyring.PreviewStart(keyring.Config{Folder: folder}, *found.Key, time.Now())
	return err != nil
}

// readKeys gives nil if the folder holds no keys.
func readKeys(folder string) ([]byte, error) {
	keys, err := os.ReadFile(filepath.Join(folder, keyring.File))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return keys, err
}

func migrateCommand() *cobra.Command {
	data, to := server.Defaults().Data, ""
	cmd := &cobra.Command{
		Use:   "migrate --to URL",
		Short: "Move a board from SQLite to PostgreSQL",
		Long: "Copy a stopped SQLite board into an empty PostgreSQL database, whole or not at all.\n" +
			"The folder is left as it is. Don't serve its database again: it would be a second board with the same payments.\n" +
			"Its files aren't copied: keep --data beside --database, or copy what is in its folder files to the bucket of --files.",
		Example: "  automata migrate --data /var/lib/automata --to postgres://automata@127.0.0.1/automata",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if to = strings.TrimSpace(to); to == "" {
				return errors.New("--to: needs the URL of a PostgreSQL database")
			}
			copied, err := store.Move(cmd.Context(), data, to)
			if err != nil {
				return err
			}
			var report strings.Builder
			for _, c := range copied {
				if c.Rows > 0 {
					fmt.Fprintf(&report, "%10d  %s\n", c.Rows, c.Table)
				}
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%sServe it with --database and the board's --secret-key: the one you set, or else all that is in %s\n",
				&report, filepath.Join(data, keyring.File))
			return err
		},
	}
	cmd.Flags().StringVar(&data, "data", data, "folder of the board")
	cmd.Flags().StringVar(&to, "to", "", "`URL` of an empty PostgreSQL database")
	return cmd
}
