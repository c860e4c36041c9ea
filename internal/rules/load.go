package rules

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const (
	suffix      = ".rule.yaml"
	maxFileSize = 1 << 20
)

//go:embed builtin
var builtin embed.FS

// Pack is a set of rules with different ids, and what kept others out of it.
type Pack struct {
	Rules    []*Rule
	Problems []*Problem
}

var builtinPack = sync.OnceValue(func() (p Pack) {
	p.read(builtin, "builtin", "")
	return p
})

// Builtin returns our own rules.
func Builtin() *Pack {
	return &Pack{slices.Clone(builtinPack().Rules), slices.Clone(builtinPack().Problems)}
}

// Read returns the rules in a folder, at any depth, or in one file. It does not run their tests.
func Read(path string) *Pack {
	p := new(Pack)
	if info, err := os.Stat(path); err != nil {
		p.refuse(path, err)
	} else if !info.IsDir() {
		p.readFile(os.DirFS(filepath.Dir(path)), filepath.Base(path), path)
	} else if p.read(os.DirFS(path), ".", path); len(p.Rules)+len(p.Problems) == 0 {
		p.refuse(path, errNoRules)
	}
	return p
}

var errNoRules = errors.New("no file in it is named *" + suffix)

// Load returns the rules that s puts in force in a home.
func Load(s *Settings, home string) *Pack {
	p := new(Pack)
	if s.Builtin == nil || *s.Builtin {
		p = Builtin()
	}
	own := filepath.Join(home, "rules")
	if entries, err := os.ReadDir(own); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		p.Add(own)
	}
	for _, folder := range s.Folders {
		if rest, ok := strings.CutPrefix(folder, "~/"); ok {
			user, _ := os.UserHomeDir() // without one, the folder is reported as missing
			folder = filepath.Join(user, rest)
		}
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(home, folder)
		}
		if folder != own {
			p.Add(folder)
		}
	}
	return p
}

// Add reads the rules at path, each of which replaces any with its id. A stable rule must pass its tests.
func (p *Pack) Add(path string) {
	more := Read(path)
	p.Problems = append(p.Problems, more.Problems...)
	for _, r := range more.Rules {
		if r.Status == Stable {
			if failures := r.RunTests(); failures != nil {
				p.Problems = append(p.Problems, failures...)
				continue
			}
		}
		p.Rules = append(slices.DeleteFunc(p.Rules, func(old *Rule) bool { return old.ID == r.ID }), r)
	}
}

// Find returns the rule with that id, or nil.
func (p *Pack) Find(id string) *Rule {
	if i := slices.IndexFunc(p.Rules, func(r *Rule) bool { return r.ID == id }); i >= 0 {
		return p.Rules[i]
	}
	return nil
}

// read adds the rules under root. To people, files is known as shown.
func (p *Pack) read(files fs.FS, root, shown string) {
	_ = fs.WalkDir(files, root, func(name string, entry fs.DirEntry, err error) error { // errors are kept as problems
		switch path := filepath.Join(shown, name); {
		case err != nil:
			p.refuse(path, err)
		case name != root && strings.HasPrefix(entry.Name(), "."): // an editor's copies, or a mounted volume's
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
		case strings.HasSuffix(strings.ToLower(name), suffix), strings.HasSuffix(strings.ToLower(name), ".rule.yml"):
			p.readFile(files, name, path)
		}
		return nil
	})
}

func (p *Pack) readFile(files fs.FS, name, path string) {
	var text []byte
	info, err := fs.Stat(files, name)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileSize) {
		err = errors.New("a rule must be a plain file of at most 1 MiB")
	} else if err == nil {
		text, err = fs.ReadFile(files, name)
	}
	if err != nil {
		p.refuse(path, err)
	} else if r, problem := parse(path, text); problem != nil {
		p.Problems = append(p.Problems, problem)
	} else if other := p.Find(r.ID); other != nil {
		p.Problems = append(p.Problems, &Problem{path, r.line, fmt.Sprintf("the id %s is taken by %s", r.ID, other.File)})
	} else {
		p.Rules = append(p.Rules, r)
	}
}

func (p *Pack) refuse(path string, err error) {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	p.Problems = append(p.Problems, &Problem{path, 0, err.Error()})
}
