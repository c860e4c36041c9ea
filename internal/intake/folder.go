package intake

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

// The names in a folder. Any other is left alone.
const (
	noticeName      = "clawtrail.json"
	envelopeSuffix  = ".envelope"
	temporarySuffix = ".envelope.tmp"
)

// notice is what the recorder tells a producer.
type notice struct {
	Version int             `json:"version"`
	Content event.Retention `json:"content"`
}

var (
	errSymlink  = errors.New("it is a symbolic link")
	errSpecial  = errors.New("it is not a regular file")
	errTooLarge = fmt.Errorf("it is larger than %d KiB", maxEnvelope>>10)
	errReplaced = errors.New("it was replaced while it was being opened")
)

// A folder is a directory that somebody else can change at any moment.
type folder struct{ *os.Root }

func openFolder(path string) (folder, error) {
	root, err := os.OpenRoot(path + string(os.PathSeparator) + ".") // with the dot, a FIFO fails rather than blocks
	return folder{root}, err
}

// read returns the content of the regular file that info, from Lstat, describes.
func (f folder) read(info fs.FileInfo) ([]byte, error) {
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		return nil, errSymlink
	case !info.Mode().IsRegular():
		return nil, errSpecial
	case info.Size() > maxEnvelope:
		return nil, errTooLarge
	}
	file, err := f.OpenFile(info.Name(), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !opened.Mode().IsRegular() || !os.SameFile(info, opened) {
		return nil, errors.Join(err, errReplaced)
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

func (f folder) readNotice() (n notice, err error) {
	info, err := f.Lstat(noticeName)
	if err != nil {
		return n, err
	}
	data, err := f.read(info)
	if err == nil {
		err = json.Unmarshal(data, &n)
	}
	return n, err
}

// uniqueName returns a name that sorts by time.
func uniqueName() string { return fmt.Sprintf("%d-%s", time.Now().UnixNano(), rand.Text()) }

// publish makes value appear under name, whole and on disk.
func (f folder) publish(name string, value any) error {
	data, err := json.Marshal(value, event.Lenient)
	if err != nil {
		return err
	}
	temporary := uniqueName() + temporarySuffix
	file, err := f.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_ = file.Chmod(0o644) // for a reader under another account; some shared mounts have no modes
	_, err = file.Write(append(data, '\n'))
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = f.Rename(temporary, name)
	}
	if err != nil {
		_ = f.Remove(temporary) // else the recorder does
		return err
	}
	return f.sync()
}

// sync puts the folder's list of names on disk.
func (f folder) sync() error {
	if runtime.GOOS == "windows" {
		return nil // which cannot sync a directory
	}
	dir, err := f.Open(".")
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
