package object

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"io"
)

// Sources gives the file and line of each function that an object's debug information has, by its symbol. It is empty
// where there is none, or none that can be read.
func Sources(r io.ReaderAt) map[string]string {
	sources := map[string]string{}
	f, err := elf.NewFile(r)
	if err != nil {
		return sources
	}
	data, err := f.DWARF()
	if err != nil {
		return sources
	}
	var files []*dwarf.LineFile
	entries := data.Reader()
	for e, _ := entries.Next(); e != nil; e, _ = entries.Next() {
		switch e.Tag {
		case dwarf.TagCompileUnit:
			if lines, _ := data.LineReader(e); lines != nil {
				files = lines.Files()
			}
		case dwarf.TagSubprogram:
			symbol, _ := e.Val(dwarf.AttrLinkageName).(string)
			file, hasFile := e.Val(dwarf.AttrDeclFile).(int64)
			line, _ := e.Val(dwarf.AttrDeclLine).(int64)
			if hasFile && symbol != "" && 0 <= file && file < int64(len(files)) && files[file] != nil {
				sources[symbol] = fmt.Sprintf("%s:%d", files[file].Name, line)
			}
		}
	}
	return sources
}
