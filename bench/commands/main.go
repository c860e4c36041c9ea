// Command commands measures how often the built-in rules fire on ordinary
// development commands: those in the Markdown files, Makefiles, package.json
// scripts and CI files under the given folders. It runs none of them.
//
//	go run ./bench/commands [-v] DIR...
package main

import (
	"flag"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/rules"
)

var (
	shellBlock = regexp.MustCompile("(?ms)^\\s*```(sh|bash|zsh|shell|console)\\s*$(.*?)^\\s*```")
	recipe     = regexp.MustCompile(`(?m)^\t[@+-]*((?:.*\\\n)*.*)`)
	shellLine  = regexp.MustCompile(`(?m)^[ \t]*(\$ )?([^#\s](?:.*\\\n)*.*)`)
)

func main() {
	verbose := flag.Bool("v", false, "print each command that raises a finding")
	flag.Parse()
	commands := map[string]bool{}
	for _, dir := range flag.Args() {
		if err := collect(dir, commands); err != nil {
			log.Fatal(err)
		}
	}
	engine, err := rules.NewEngine(rules.Builtin().Rules)
	if err != nil {
		log.Fatal(err)
	}
	counts, serious, flagged := map[string]int{}, 0, 0
	for _, command := range slices.Sorted(maps.Keys(commands)) {
		hits := engine.Match(&event.Event{Info: event.Info{Action: event.CommandExecuted}, Command: event.Command{Command: command}})
		for _, hit := range hits {
			if counts[string(hit.Severity)+"\t"+hit.ID]++; *verbose {
				fmt.Printf("%s\t%s\t%.200q\n", hit.Severity, hit.ID, command)
			}
		}
		if flagged += min(1, len(hits)); slices.ContainsFunc(hits, func(h rules.Hit) bool { return h.Severity.Rank() >= event.SeverityHigh.Rank() }) {
			serious++
		}
	}
	for _, rule := range slices.Sorted(maps.Keys(counts)) {
		fmt.Printf("%6d\t%s\n", counts[rule], rule)
	}
	fmt.Printf("%d distinct commands: %d raise a finding, %d of high or critical severity (%.2f in 1,000)\n",
		len(commands), flagged, serious, 1000*float64(serious)/float64(len(commands)))
}

func collect(dir string, commands map[string]bool) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || extractor(path) == nil {
			return err
		}
		text, err := os.ReadFile(path)
		for _, command := range extractor(path)(string(text)) {
			if command = strings.TrimSpace(command); command != "" && command[0] != '#' {
				commands[command] = true
			}
		}
		return err
	})
}

func extractor(path string) func(text string) []string {
	switch name, ext := filepath.Base(path), filepath.Ext(path); {
	case ext == ".md":
		return fromMarkdown
	case name == "Makefile", ext == ".mk":
		return fromMakefile
	case name == "package.json":
		return fromPackage
	case (ext == ".yml" || ext == ".yaml") && (name[0] == '.' || strings.Contains(path, ".github") || strings.Contains(path, ".circleci")):
		return fromCI
	default:
		return nil
	}
}

// fromMarkdown takes each line of a shell block, or, where the block shows prompts, the lines that have one.
func fromMarkdown(text string) (commands []string) {
	for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
		prompted := block[1] == "console" || strings.Contains(block[2], "\n$ ")
		for _, line := range shellLine.FindAllStringSubmatch(block[2], -1) {
			if !prompted || line[1] != "" {
				commands = append(commands, line[2])
			}
		}
	}
	return commands
}

func fromMakefile(text string) (commands []string) {
	for _, line := range recipe.FindAllStringSubmatch(text, -1) {
		commands = append(commands, line[1])
	}
	return commands
}

func fromPackage(text string) (commands []string) {
	for _, script := range gjson.Get(text, "scripts").Map() {
		commands = append(commands, script.Str)
	}
	return commands
}

func fromCI(text string) (commands []string) {
	var visit func(node *yaml.Node, key string)
	visit = func(node *yaml.Node, key string) {
		if slices.Contains([]string{"run", "command", "script", "before_script", "install", "before_install"}, key) {
			commands = append(commands, node.Value)
		}
		for i, child := range node.Content {
			if node.Kind != yaml.MappingNode {
				visit(child, key)
			} else if i%2 == 1 {
				visit(child, node.Content[i-1].Value)
			}
		}
	}
	var root yaml.Node
	if yaml.Unmarshal([]byte(text), &root) == nil {
		visit(&root, "")
	}
	return commands
}
