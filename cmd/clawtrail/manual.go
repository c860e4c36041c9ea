//go:build manual

package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"

	"github.com/clawtrail/clawtrail/internal/build"
)

// With the build tag, the program writes its man pages into the folder that it is given, and does nothing else.
// The commands are in package main, and the writer is too large to link into the product.
func init() {
	root := new(app).rootCommand()
	root.DisableAutoGenTag = true
	root.InitDefaultCompletionCmd()
	if err := doc.GenManTree(root, &doc.GenManHeader{Source: "clawtrail " + build.Version(), Manual: "clawtrail"}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}
