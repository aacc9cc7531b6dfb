package filetree_test

import (
	"os"
	"path/filepath"
	"testing"

	"drawbridge/internal/sys/filetree"
	"drawbridge/internal/testkit"
)

func TestRemovingATreeFollowsNoLinkAndOpensClosedFolders(t *testing.T) {
	outside := testkit.Folder(t, map[string]string{"kept.txt": "kept"})
	tree := testkit.Folder(t, map[string]string{"a/b/c.txt": "c", "closed/d.txt": "d"})
	testkit.Must(t, os.Symlink(outside, filepath.Join(tree, "a", "link")))
	testkit.Must(t, os.Chmod(filepath.Join(tree, "closed"), 0))
	testkit.Must(t, filetree.RemoveMany(tree))
	if _, err := os.Lstat(tree); err == nil {
		t.Error("the tree is still there")
	}
	if _, err := os.Stat(filepath.Join(outside, "kept.txt")); err != nil {
		t.Errorf("the removal followed a link: %v", err)
	}
}
