package gpuimage

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/linkbisect/linkbisect/toolchain/internal/bounded"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
)

func encode(parts ...uint64) (data []byte) {
	for _, part := range parts {
		data = binary.LittleEndian.AppendUint64(data, part)
	}
	return data
}

func bundle(target string, code []byte) []byte {
	const host = "host-x86_64-unknown-linux-gnu"
	at := uint64(len(object.BundlePrefix) + 8 + 2*24 + len(host) + len(target))
	return slices.Concat([]byte(object.BundlePrefix), encode(2), encode(at, 0, uint64(len(host))), []byte(host),
		encode(at, uint64(len(code)), uint64(len(target))), []byte(target), code)
}

func packed(t testing.TB, unpacked []byte) []byte {
	t.Helper()
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	body := encoder.EncodeAll(unpacked, nil)
	sizes := encode(uint64(32+len(body)), uint64(len(unpacked)), 0)
	return slices.Concat([]byte(packedMagic+"\x03\x00\x01\x00"), sizes, body)
}

func record(language uint64, arch string, code []byte) []byte {
	const entryAt, pairsAt, stringsAt = 32, 72, 88
	text := "arch\x00" + arch + "\x00"
	codeAt := uint64(stringsAt + len(text))
	header := encode(codeAt+uint64(len(code)), entryAt, pairsAt-entryAt)
	entry := encode(2|language<<16, pairsAt, 1, codeAt, uint64(len(code)))
	pairs := encode(stringsAt, stringsAt+5)
	return slices.Concat([]byte(recordMagic+"\x01\x00\x00\x00"), header, entry, pairs, []byte(text), code)
}

// sample.bc is testdata/sample.hip for gfx90a. That file's first line has the command.
func sample(t testing.TB) []byte {
	t.Helper()
	code, err := os.ReadFile("testdata/sample.bc")
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func sections(t testing.TB) map[string][]byte {
	t.Helper()
	code, gap := sample(t), make([]byte, 13)
	const hip, hipUpTo20 = 4, 3
	first := bundle("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-", code)
	second := bundle("hip-amdgcn-amd-amdhsa-gfx1030", code)
	records := slices.Concat(record(hip, "gfx90a:xnack-", code), gap, record(hipUpTo20, "gfx1030", code))
	return map[string][]byte{
		object.HIPFatbin:      slices.Concat(first, gap, packed(t, second), gap),
		object.OffloadRecords: records,
	}
}

func TestEachImageOfASectionIsRead(t *testing.T) {
	for name, data := range sections(t) {
		images, err := Read(name, data)
		if err != nil || len(images) != 2 {
			t.Fatalf("%s: %d images, %v", name, len(images), err)
		}
		for i, arch := range []string{"gfx90a:xnack-", "gfx1030"} {
			if got := images[i]; got.Arch != arch || got.Language != HIP || !bytes.Equal(got.Code, sample(t)) {
				t.Errorf("%s: image %d is %s for %s, of %d bytes", name, i, got.Language, got.Arch, len(got.Code))
			}
		}
		if _, err := Read(name, data[:len(data)-100]); err == nil {
			t.Errorf("%s was read though it is cut off", name)
		}
	}
}

func TestBitcodeGivesEachFunctionWithItsSize(t *testing.T) {
	m, err := Image{Code: sample(t)}.Module()
	if err != nil {
		t.Fatal(err)
	}
	functions := map[string]object.IRFunction{}
	for _, f := range m.Functions {
		functions[f.Name] = f
	}
	kernel, large, small := functions["kernel"], functions["large"], functions["_ZL5smallf"]
	if len(functions) != 3 || !kernel.Kernel || large.Kernel || large.Local || !small.Local ||
		large.Bytes < 5*small.Bytes || small.Bytes == 0 {
		t.Errorf("the functions are %+v", m.Functions)
	}
	if !slices.ContainsFunc(m.Globals, func(s object.Symbol) bool { return s.Name == "elsewhere" && !s.Defined }) {
		t.Errorf("the symbols are %+v", m.Globals)
	}
}

func TestCodeSuitsATargetWithMoreFeatures(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"gfx90a", "gfx90a:xnack-"}: true, {"", "gfx90a"}: true, {"gfx90a:xnack-", "gfx90a:sramecc+:xnack-"}: true,
		{"gfx90a:xnack-", "gfx90a"}: false, {"gfx90a:xnack+", "gfx90a:xnack-"}: false, {"gfx908", "gfx90a"}: false,
	} {
		if Suits(pair[0], pair[1]) != want {
			t.Errorf("%q suits %q: want %v", pair[0], pair[1], want)
		}
	}
}

func FuzzImages(f *testing.F) {
	for _, data := range sections(f) {
		f.Add(data)
	}
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		bounded.Run(t, func() {
			embeddedRecords(data)
			oneImage := object.BundlePrefix + "hip-amdgcn-amd-amdhsa--gfx90a"
			for _, name := range []string{object.HIPFatbin, object.OffloadRecords, oneImage} {
				images, _ := Read(name, data)
				for _, image := range images {
					if !image.Packed && len(image.Code) > len(data) {
						t.Fatalf("an image of %d bytes came out of %d", len(image.Code), len(data))
					}
					_, _ = image.Module()
				}
			}
		})
	})
}

func TestPackedBundlesOfVersion1FollowEachOther(t *testing.T) {
	var section []byte
	for method, arch := range []string{"gfx90a", "gfx942"} {
		unpacked := bundle("hipv4-amdgcn-amd-amdhsa--"+arch, make([]byte, 1<<20))
		var body bytes.Buffer
		var w io.WriteCloser = zlib.NewWriter(&body)
		if method == 1 {
			w, _ = zstd.NewWriter(&body)
		}
		if _, err := w.Write(unpacked); err != nil || w.Close() != nil {
			t.Fatal(err)
		}
		header := binary.LittleEndian.AppendUint32(
			[]byte{'C', 'C', 'O', 'B', 1, 0, byte(method), 0},
			uint32(len(unpacked)),
		)
		section = slices.Concat(section, header, make([]byte, 8), body.Bytes(), make([]byte, 100))
	}
	images, err := Read(object.HIPFatbin, section)
	if err != nil || len(images) != 2 || images[0].Arch != "gfx90a" || images[1].Arch != "gfx942" {
		t.Errorf("there are %d images, with %v", len(images), err)
	}
}

func TestARecordOfVersion2HoldsSeveralImages(t *testing.T) {
	const entriesAt, stringsAt, wordsAt, codeAt, words = 32, 112, 160, 177, "arch\x00gfx90agfx942"
	entry := func(i uint64) []byte { return encode(1|4<<16, stringsAt+24*i, 1, codeAt+4*i, 4) }
	record := slices.Concat([]byte(recordMagic), []byte{2, 0, 0, 0}, encode(codeAt+8, entriesAt, 2), entry(0), entry(1),
		encode(wordsAt, wordsAt+5, 6, wordsAt, wordsAt+11, 6), []byte(words), []byte("one.two."))
	images, err := Read(object.OffloadRecords, record)
	if err != nil || len(images) != 2 || images[0].Arch != "gfx90a" || images[0].Stored+images[1].Stored != codeAt+8 {
		t.Fatalf("the images are %+v, with %v", images, err)
	}
	alone, err := Read(object.OffloadRecords, images[1].Record())
	if err != nil || len(alone) != 1 || alone[0].Arch != "gfx942" || string(alone[0].Code) != "two." {
		t.Errorf("the second alone is %+v, with %v", alone, err)
	}
}
