package install

import (
	"io/fs"
	"os"
)

// OpenClaw checks neither owners nor permissions on Windows.

func checkAccount(string) error { return nil }

func distrust(fs.FileInfo, string) string { return "" }

func reclaim(dir string) error {
	_, err := os.Lstat(dir)
	return err
}
