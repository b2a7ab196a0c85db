package report

import (
	"io"
	"strings"
	"testing"
)

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAUsersTextIsEscapedInEachForm(t *testing.T) {
	for _, c := range []struct{ name, text, markdown, csv string }{
		{"libplain.a", "libplain.a", "libplain.a", "libplain.a"},
		{"a\x1b[2Jb", `a\x1b[2Jb`, `a\\x1b\[2Jb`, `a\x1b[2Jb`},
		{"a\u202eb", `a\u202eb`, `a\\u202eb`, `a\u202eb`},
		{"a\nb", "a b", "a b", `a\nb`},
		{"*a*|<b>", "*a*|<b>", `\*a\*\|\<b\>`, "*a*|<b>"},
		{"@team", "@team", "` @team `", "'@team"},
		{"#1`", "#1`", "`` #1` ``", "#1`"},
		{"=1+1", "=1+1", `\=1+1`, "'=1+1"},
		{`a,"b"`, `a,"b"`, `a,"b"`, `"a,""b"""`},
	} {
		d := &Document{}
		d.Say("%s", c.name)
		table := csvTable("l", "name")
		table.Row(c.name)
		for _, form := range []struct{ name, got, want string }{
			{"text", written(t, d.Text), c.text + "\n"},
			{"Markdown", written(t, d.Markdown), c.markdown + "\n"},
			{"CSV", written(t, table.CSV), "name\n" + c.csv + "\n"},
		} {
			if form.got != form.want {
				t.Errorf("%q in %s is %q, want %q", c.name, form.name, form.got, form.want)
			}
		}
	}
}

func TestATableIsAlignedAndKeepsItsNumbers(t *testing.T) {
	d := &Document{}
	table := d.Table("lr", "name", "time")
	table.Row("é|\t", "-1")
	for _, form := range []struct{ got, want string }{
		{written(t, d.Text), "  name  time\n  é|\\t    -1\n"},
		{written(t, d.Markdown), "| name | time |\n|---|--:|\n" + `| é\|\\t | \-1 |` + "\n"},
		{written(t, table.CSV), "name,time\né|\\t,-1\n"},
	} {
		if form.got != form.want {
			t.Errorf("got %q, want %q", form.got, form.want)
		}
	}
}

func TestAWarningIsFoldedAndItsCommandIsNot(t *testing.T) {
	long := strings.TrimSpace(strings.Repeat("word ", 30))
	d := &Document{}
	d.Warnings([]string{long + ":\nrun " + long})
	want := "\nWarnings\n  -" + strings.Repeat(" word", 19) + "\n   " + strings.Repeat(" word", 11) + ":\n" +
		"      run " + long + "\n"
	if got := written(t, d.Text); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
