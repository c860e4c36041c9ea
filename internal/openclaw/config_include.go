package openclaw

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

const (
	configIncludeKey = "$include"

	// OpenClaw's limits.
	maxIncludeDepth = 10
	maxIncludeBytes = 2 << 20

	// Ours, for the config and all that it includes: includes can multiply at every level.
	maxConfigBytes = 16 << 20
	maxConfigFiles = 1000
)

// configLoader reads a config file and replaces each $include with what it names.
type configLoader struct {
	roots []string // the folders that an included file may be in
	files []string // every file read so far
	bytes int
}

// load reads the last file of chain; the others are the files that led to it.
func (l *configLoader) load(chain []string, limit int) (any, error) {
	path := chain[len(chain)-1]
	text, err := readConfigText(path, limit)
	if err != nil {
		return nil, err
	}
	l.files, l.bytes = append(l.files, path), l.bytes+len(text)
	if len(l.files) > maxConfigFiles || l.bytes > maxConfigBytes {
		return nil, fmt.Errorf("%s: the includes add up to more than %d files or %d MiB", chain[0], maxConfigFiles, maxConfigBytes>>20)
	}
	tree, err := parseJSON5(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return l.expand(tree, chain)
}

func (l *configLoader) expand(node any, chain []string) (_ any, err error) {
	switch node := node.(type) {
	case []any:
		for i := range node {
			if node[i], err = l.expand(node[i], chain); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		names, includes := node[configIncludeKey]
		delete(node, configIncludeKey)
		for _, key := range slices.Sorted(maps.Keys(node)) {
			if node[key], err = l.expand(node[key], chain); err != nil {
				return nil, err
			}
		}
		if !includes {
			break
		}
		included, err := l.include(names, chain)
		if err != nil || len(node) == 0 {
			return included, err
		}
		if _, ok := included.(map[string]any); !ok {
			return nil, fmt.Errorf("%s: an $include with keys beside it must name an object", chain[len(chain)-1])
		}
		return mergeConfig(included, node), nil
	}
	return node, nil
}

// include loads the file or list of files that an $include names, merged in order.
func (l *configLoader) include(names any, chain []string) (any, error) {
	list, ok := names.([]any)
	if !ok {
		list = []any{names}
	}
	var merged any = map[string]any{}
	for _, name := range list {
		path, err := l.includePath(name, chain)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", chain[len(chain)-1], err)
		}
		tree, err := l.load(append(slices.Clip(chain), path), maxIncludeBytes)
		if err != nil {
			return nil, err
		}
		merged = mergeConfig(merged, tree)
	}
	return merged, nil
}

func (l *configLoader) includePath(name any, chain []string) (string, error) {
	path, ok := name.(string)
	if !ok {
		return "", errors.New("$include takes a path or a list of paths")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(chain[len(chain)-1]), path)
	}
	path = filepath.Clean(path)
	switch {
	case slices.Contains(chain, path):
		return "", fmt.Errorf("%s includes itself", path)
	case len(chain) > maxIncludeDepth:
		return "", fmt.Errorf("includes are nested more than %d deep", maxIncludeDepth)
	case !l.inRoots(path, filepath.Clean) || !l.inRoots(path, followConfigLinks):
		return "", fmt.Errorf("%s is outside the config's folder and OPENCLAW_INCLUDE_ROOTS", path)
	}
	return path, nil
}

func (l *configLoader) inRoots(path string, resolve func(string) string) bool {
	return slices.ContainsFunc(l.roots, func(root string) bool {
		relative, err := filepath.Rel(resolve(root), resolve(path))
		return err == nil && filepath.IsLocal(relative)
	})
}

// followConfigLinks resolves the symbolic links in as much of path as exists.
func followConfigLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(followConfigLinks(parent), filepath.Base(path))
	}
	return path
}

// mergeConfig lays over on base: objects merge, arrays join, and otherwise over wins.
func mergeConfig(base, over any) any {
	switch base := base.(type) {
	case []any:
		if over, ok := over.([]any); ok {
			return append(base, over...)
		}
	case map[string]any:
		if over, ok := over.(map[string]any); ok {
			for key, value := range over {
				base[key] = mergeConfig(base[key], value)
			}
			return base
		}
	}
	return over
}

func readConfigText(path string, limit int) (string, error) {
	// Opening a named pipe would wait for a writer.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s: not a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if len(text) > limit {
		return "", fmt.Errorf("%s: larger than %d MiB", path, limit>>20)
	}
	return string(text), err
}
