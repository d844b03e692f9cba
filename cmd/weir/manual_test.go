package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// manualPages are the texts of every Markdown file, by path.
func manualPages(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && slices.Contains([]string{".git", ".cache", "node_modules", "target", "dist"}, entry.Name()) && entry.IsDir() {
			return fs.SkipDir
		} else if strings.HasSuffix(path, ".md") && !strings.HasPrefix(entry.Name(), "results") {
			pages[path] = fileText(t, path)
		}
		return err
	})
	if err != nil || len(pages) < 20 {
		t.Fatalf("%d pages, %v", len(pages), err)
	}
	return pages
}

var (
	fencedBlock = regexp.MustCompile("(?s)```([a-z]*)\n(.*?)```")
	inlineCode  = regexp.MustCompile("`([^`\n]+)`")
)

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	pages, reached := manualPages(t), map[string]bool{}
	link, heading, punctuation := regexp.MustCompile(`\]\(([^):]*?)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^a-z0-9 _-]`)
	for path, text := range pages {
		for _, found := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(fencedBlock.ReplaceAllString(text, ""), ""), -1) {
			target := path
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(path), found[1])
				reached[target] = true
			}
			isAnchor := func(h []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == found[2]
			}
			if _, err := os.Stat(target); err != nil || found[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), isAnchor) {
				t.Errorf("%s: %s leads nowhere", path, found[0])
			}
		}
	}
	for path := range pages {
		if filepath.Base(filepath.Dir(path)) == "docs" && !reached[path] {
			t.Errorf("no page links to %s", path)
		}
	}
}

// Those that need no other system are also run, by the tests of their pages.
func TestEveryCommandLineOfTheManualHasOnlyCommandsAndFlagsThatExist(t *testing.T) {
	call, quoted := regexp.MustCompile(`(?m)(?:^|\$ |\| |^bin/)weir ([a-z][^|#;&<>\n]*)`), regexp.MustCompile(`"[^"]*"|'[^']*'`)
	root, checked := rootCommand(nil, nil, nil), 0
	for path, text := range manualPages(t) {
		var code []string
		for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
			if block[1] == "sh" {
				code = append(code, strings.ReplaceAll(block[2], "\\\n", " "))
			}
		}
		for _, span := range inlineCode.FindAllStringSubmatch(fencedBlock.ReplaceAllString(text, ""), -1) {
			code = append(code, span[1])
		}
		for _, found := range call.FindAllStringSubmatch(quoted.ReplaceAllString(strings.Join(code, "\n"), "TEXT"), -1) {
			checked++
			cmd, rest, err := root.Find(strings.Fields(found[1]))
			if err != nil {
				t.Errorf("%s: weir %s: %v", path, found[1], err)
				continue
			}
			cmd.InitDefaultHelpFlag()
			for _, word := range rest {
				name, _, _ := strings.Cut(word, "=")
				if long, is := strings.CutPrefix(name, "--"); is && cmd.Flag(long) == nil ||
					len(name) == 2 && name[0] == '-' && cmd.Flags().ShorthandLookup(name[1:]) == nil {
					t.Errorf("%s: %s has no flag %s", path, cmd.CommandPath(), name)
				}
			}
		}
	}
	if checked < 100 {
		t.Errorf("only %d command lines were found", checked)
	}
}
