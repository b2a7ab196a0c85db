package naming

import "testing"

func TestASymbolIsPlacedWithItsTemplate(t *testing.T) {
	for symbol, want := range map[string]struct{ key, template, declared string }{
		"_ZN6ColumnIiE3op0Ei":                 {"6Column", "Column", "class Column<int>"},
		"_ZNK2db6ColumnIlE4sizeEv":            {"2db6Column", "db::Column", "class db::Column<long>"},
		"_ZN6ColumnIiEC2Ev":                   {"6Column", "Column", "class Column<int>"},
		"_ZTV6ColumnIiE":                      {"6Column", "Column", "class Column<int>"},
		"_ZNSt6vectorIiSaIiEE5clearEv":        {"St6vector", "std::vector", ""},
		"_Z3useIiEiv":                         {"3use", "use", "int use<int>()"},
		"_ZSt4swapIiEvRT_S1_":                 {"St4swap", "std::swap", ""},
		"_ZN6ColumnIiE2asIfEET_v":             {"6Column", "Column", "float Column<int>::as<float>()"},
		"_ZN3Row3getB5cxx11IiEEvT_":           {"3Row3getB5cxx11", "Row::get", "void Row::get<int>(int)"},
		"_Z4eachIZ4mainEUlvE_EvT_":            {"4each", "each", ""},
		"_ZZN6ColumnIiE4nextEvE5count":        {"6Column", "Column", ""},
		"__nv_static_7__a_a_cu__Z4growIiEvT_": {"4grow", "grow", "void grow<int>(int)"},
		"_ZN3RowC2IiEET_":                     {"3RowC2", "Row::Row", ""},
		"_ZN4PackIiJEE3getEv":                 {"4Pack", "Pack", "class Pack<int>"},
		"_ZN3Row4sizeEv":                      {},
		"_Z5solve6ColumnIiE":                  {},
		"_Z999999999999999999999a":            {},
		"main":                                {},
	} {
		if want.declared != "" {
			want.declared = "extern template " + want.declared + ";"
		}
		key, got := TemplateKey(symbol), ReadInstance(symbol, false)
		if key != want.key || got.Template != want.template || got.Declaration != want.declared {
			t.Errorf("%s has the key %q and is %+v, want %+v", symbol, key, got, want)
		}
	}
}
