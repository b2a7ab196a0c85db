package ld_test

import (
	"strings"
	"testing"

	. "github.com/linkbisect/linkbisect/toolchain/backend/internal/fixture"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

func TestOnlyFlagsThatALinkCanDoWithoutAreTested(t *testing.T) {
	t.Parallel()
	dir := compile(t)
	for _, c := range []struct{ flags, want string }{
		{"-O2 -g -Wall -pthread -static -Wl,-z,now,-rpath,/lib,-O1,--hash-style=gnu,--no-undefined", ""},
		{"-shared -Wl,-soname,a.so,--start-group,--end-group,--wrap=malloc,-u,main,-Bstatic,--icf=none,-s", ""},
		{"-Wl,--gc-sections,--icf=all,--gc-sections -rdynamic -Wl,-O2", "--gc-sections --icf=all -rdynamic -O2"},
		{"-gz -Wl,--build-id=sha1,--threads=1", "-gz --build-id=sha1 --threads=1"},
		{"-Wl,-Map=secret.map,--version-script,private.txt,--unheard-of=key", "-Map --version-script --unheard-of"},
	} {
		f := surveyed(t, dir, "mold", c.flags)
		varier, _ := f.Linker.(stage.Varier)
		var names []string
		for _, v := range varier.Variants(t.TempDir()) {
			if v.Saved.Kind != survey.Flag {
				continue
			}
			names = append(names, v.Saved.Name)
			staged, err := f.StageVariant(t.TempDir(), t.TempDir(), []stage.Remedy{v.Remedy})
			Check(t, err)
			if command := f.Spell(staged.Commands[0]); strings.Contains(command, v.Saved.Name) {
				t.Errorf("without %s, the command is %s", v.Saved.Name, command)
			}
		}
		Equal(t, c.flags, c.want, strings.Join(names, " "))
	}
}
