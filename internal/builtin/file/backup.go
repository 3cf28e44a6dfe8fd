package file

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	listParams   = "path:str, limit:int=None"
	backupParams = "path:str, backup_id:int"
)

var backupFunctions = []function.Function{
	{Name: "file.list_backups", Params: listParams, ReadOnly: true, OldRun: listBackups, Doc: "List the backups that 'backup: minion' kept of a file, newest first."},
	{Name: "file.list_backup", Params: listParams, ReadOnly: true, OldRun: listBackups, Doc: "Another name for file.list_backups."},
	{Name: "file.list_backups_dir", Params: listParams, ReadOnly: true, OldRun: listBackupsDir, Doc: "List the backups of each file in a folder, whose path ends in a slash."},
	{Name: "file.restore_backup", Params: backupParams, OldRun: withBackup(restoreBackup), Doc: "Put a backup in a file's place, after keeping a backup of that."},
	{Name: "file.delete_backup", Params: backupParams, OldRun: withBackup(deleteBackup), Doc: "Delete one backup of a file."},
	{Name: "file.remove_backup", Params: backupParams, OldRun: withBackup(deleteBackup), Doc: "Another name for file.delete_backup."},
}

func backups(c *function.Call) fileops.Backups { return fileops.BackupsIn(c.Env.CacheDir) }

// enlist adds a backup to a numbered list, unless that has reached the argument limit.
func enlist(c *function.Call, list *value.Dict, backup fileops.Backup) error {
	if c.Has("limit") && list.Len() >= c.Int("limit") {
		return nil
	}
	return list.Put(value.Int(list.Len()), value.NewDict().Set("Backup Time", value.Str(backup.Time.Format("Mon Jan 02 2006 15:04:05.000000"))).
		Set("Size", value.Int(backup.Size)).Set("Location", value.Str(backup.Path)))
}

func listBackups(c *function.Call) (value.Value, error) {
	found, err := backups(c).Of(Path(c, "path"))
	list := value.NewDict()
	for _, backup := range found {
		err = cmp.Or(err, enlist(c, list, backup))
	}
	return list, err
}

func listBackupsDir(c *function.Call) (value.Value, error) {
	found, err := backups(c).In(filepath.Dir(Path(c, "path")))
	lists := value.NewDict()
	for _, backup := range found {
		list, ok := lists.At(backup.Name).(*value.Dict)
		if !ok {
			list = value.NewDict()
			lists.Set(backup.Name, list)
		}
		err = cmp.Or(err, enlist(c, list, backup))
	}
	return lists.Sorted(), err
}

func withBackup(use func(c *function.Call, path string, backup fileops.Backup) (string, error)) runner {
	return func(c *function.Call) (value.Value, error) {
		path, id := Path(c, "path"), c.Int("backup_id")
		found, err := backups(c).Of(path)
		if err != nil || id < 0 || id >= len(found) {
			return outcome(value.False, fmt.Sprintf("backup_id '%d' does not exist for %s", id, path)), err
		}
		comment, err := use(c, path, found[id])
		return outcome(value.True, comment), err
	}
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
