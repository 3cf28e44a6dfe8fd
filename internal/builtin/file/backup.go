package file

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

var backupFunctions = []function.Function{
	{
		Name: "file.list_backups", Run: function.With(listBackups), ReadOnly: true,
		Doc: "List the backups that 'backup: minion' kept of a file, newest first.",
	},
	{
		Name: "file.list_backup", Run: function.With(listBackups), ReadOnly: true,
		Doc: "Another name for file.list_backups.",
	},
	{
		Name: "file.list_backups_dir", Run: function.With(listBackupsDir), ReadOnly: true,
		Doc: "List the backups of each file in a folder, whose path ends in a slash.",
	},
	{
		Name: "file.restore_backup", Run: withBackup(restoreBackup),
		Doc: "Put a backup in a file's place, after keeping a backup of that.",
	},
	{Name: "file.delete_backup", Run: withBackup(deleteBackup), Doc: "Delete one backup of a file."},
	{Name: "file.remove_backup", Run: withBackup(deleteBackup), Doc: "Another name for file.delete_backup."},
}

// cacheBackupArg is the argument backup of a state that replaces whole files.
type cacheBackupArg struct {
	Backup value.Value `arg:"backup=" doc:"minion or both keeps the old content in the agent's cache; empty leaves it to the setting backup_mode"`
}

// keepsBackup reports whether the argument backup, or else the setting backup_mode, asks for a backup.
func keepsBackup(c *function.Call, backup value.Value) bool {
	mode := cmp.Or(textOf(backup), c.Env.Settings.BackupMode)
	return mode == "minion" || mode == "both"
}

func backups(c *function.Call) fileops.Backups { return fileops.BackupsIn(c.Env.CacheDir) }

type listBackupsArgs struct {
	pathArgs
	Limit function.Opt[int] `arg:"limit=None" doc:"list at most this many backups of a file"`
}

// add adds a backup to a numbered list, unless that has reached the limit.
func (a listBackupsArgs) add(list *value.Dict, backup fileops.Backup) error {
	if a.Limit.Set && list.Len() >= a.Limit.Value {
		return nil
	}
	return list.Put(value.Int(list.Len()), value.NewDict().
		Set("Backup Time", value.Str(backup.Time.Format("Mon Jan 02 2006 15:04:05.000000"))).
		Set("Size", value.Int(backup.Size)).
		Set("Location", value.Str(backup.Path)))
}

func listBackups(c *function.Call, a listBackupsArgs) (value.Value, error) {
	found, err := backups(c).Of(expand(c, a.Path))
	if err != nil {
		return nil, err
	}

	list := value.NewDict()
	for _, backup := range found {
		if err := a.add(list, backup); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func listBackupsDir(c *function.Call, a listBackupsArgs) (value.Value, error) {
	found, err := backups(c).In(filepath.Dir(expand(c, a.Path)))
	if err != nil {
		return nil, err
	}

	lists := value.NewDict()
	for _, backup := range found {
		list, ok := lists.At(backup.Name).(*value.Dict)
		if !ok {
			list = value.NewDict()
			lists.Set(backup.Name, list)
		}
		if err := a.add(list, backup); err != nil {
			return nil, err
		}
	}
	return lists.Sorted(), nil
}

type backupArgs struct {
	fileArg
	ID int `arg:"backup_id" doc:"the backup's number in file.list_backups"`
}

// withBackup makes a function of code that acts on one backup, and returns a comment.
func withBackup(use func(c *function.Call, path string, backup fileops.Backup) (string, error)) function.Handler {
	return function.With(func(c *function.Call, a backupArgs) (value.Value, error) {
		path := expand(c, a.Path)
		found, err := backups(c).Of(path)
		if err != nil {
			return nil, err
		}
		if a.ID < 0 || a.ID >= len(found) {
			return outcome(value.False, fmt.Sprintf("backup_id '%d' does not exist for %s", a.ID, path)), nil
		}

		comment, err := use(c, path, found[a.ID])
		return outcome(value.True, comment), err
	})
}

func restoreBackup(c *function.Call, path string, backup fileops.Backup) (string, error) {
	comment := fmt.Sprintf("Successfully restored %s to %s", backup.Path, path)
	if !fileops.Exists(path) {
		return comment, fileops.CopyFile(backup.Path, path)
	}

	target, err := fileops.Resolve(path)
	if err != nil {
		return "", err
	}
	if err := backups(c).Save(path); err != nil {
		return "", err
	}
	return comment, fileops.CopyFileAs(backup.Path, target, fileops.Perms{})
}

func deleteBackup(_ *function.Call, _ string, backup fileops.Backup) (string, error) {
	return "Successfully removed " + backup.Path, fileops.Remove(backup.Path)
}
