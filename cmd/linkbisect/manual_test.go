package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
)

// The manual's commands are run as they stand there.
func TestTheWalkThroughEndsInAMergedPatch(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "nvcc", "cmake", "ninja", "git", "ld.mold")
	script := "export GIT_{AUTHOR,COMMITTER}_NAME=test GIT_{AUTHOR,COMMITTER}_EMAIL=test@example.com\n"
	page := string(read(t, inRepository(t, "docs"), "walkthrough.md"))
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(page, -1) {
		// Under -e, a failure within a chain of commands would go unseen.
		script += strings.ReplaceAll(block[1], " && ", "\n")
	}
	dir := t.TempDir()
	testenv.Sh(t, dir, "mkdir -p checkout/fixtures")
	testenv.Run(t, dir, "cp", "-r", inRepository(t, "fixtures/samples"), "checkout/fixtures")
	printed := testenv.Sh(t, dir+"/checkout", script)
	for _, pattern := range []string{
		`app takes .* to link: device link`, `  libtables.a +\d+%`, `libsolver.a takes \d+% of the device link`,
		`With this patch app links in`, `PASS: `,
	} {
		if !regexp.MustCompile("(?m)^" + pattern).MatchString(printed) {
			t.Errorf("no line is %#q in:\n%s", pattern, printed)
		}
	}
	merged := testenv.Sh(t, dir+"/sample", "git status --short --branch; git log -1 --format=%s; git show HEAD")
	if strings.Contains(merged, "faster-link") || !strings.Contains(merged, "Link faster") ||
		!strings.Contains(merged, "-fuse-ld=") {
		t.Errorf("the first branch does not end in the patch:\n%s", merged)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	root := inRepository(t, ".")
	link, notInAnchor := regexp.MustCompile(`\]\(([^)#]*\.\w+)?(?:#([^)]*))?\)`), regexp.MustCompile(`[^\w\- \n#]`)
	for _, page := range strings.Fields(testenv.Sh(t, root, "ls *.md docs/*.md")) {
		for _, found := range link.FindAllStringSubmatch(string(read(t, root, page)), -1) {
			target := page
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			text := notInAnchor.ReplaceAllString(strings.ToLower(string(read(t, root, target))), "")
			if found[2] != "" && !strings.Contains(strings.ReplaceAll(text, " ", "-"), "#-"+found[2]+"\n") {
				t.Errorf("%s links to %s#%s, which is no heading", page, target, found[2])
			}
		}
	}
}
