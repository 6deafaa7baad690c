#include "converter/symbols/names/dotnet_names.h"

#include <gtest/gtest.h>

namespace traceconv::symbols {
namespace {

// Each case is what .NET 10 wrote for one method, in its jitdump and in its rundown.
TEST(DotnetNames, BothSourcesGiveOneName) {
  const struct {
    const char *listed, *assembly, *type, *method, *signature, *name;
  } cases[] = {
      {"int64 [Shop] Shop.Program::Sum(int32)[OptimizedTier1OSR]", "Shop", "Shop.Program", "Sum", "int64  (int32)",
       "Shop.Program.Sum(int32)"},
      {"int32[0...,0...] [Shop] Shop.Box`1+Lid[System.Int32]::Open(!0,!!0,int32&,int32[0...,0...],"
       "class [System.Collections]System.Collections.Generic.List`1<string>[])[QuickJitted]",
       "Shop", "Shop.Box`1+Lid[System.Int32]", "Open",
       "generic int32[,]  (!0,!!0,int32&,int32[,],class System.Collections.Generic.List`1<class System.String>[])",
       "Shop.Box`1+Lid[System.Int32].Open(!0,!!0,int32&,int32[,],class System.Collections.Generic.List`1<class "
       "System.String>[])"},
      {"instance class [System.Runtime]System.Threading.Tasks.Task`1<int32> [Shop] "
       "Shop.Program+<>c::<Main>b__1_0()[QuickJitted]",
       "Shop", "Shop.Program+<>c", "<Main>b__1_0", "instance class System.Threading.Tasks.Task`1<int32>  ()",
       "Shop.Program+<>c.<Main>b__1_0()"},
      {"void [Shop] Shop.Odd::<Loc>g__L|2_0(valuetype Shop.Odd/<>c__DisplayClass2_0&)[QuickJitted]", "Shop", "Shop.Odd",
       "<Loc>g__L|2_0", "void  (value class <>c__DisplayClass2_0&)",
       "Shop.Odd.<Loc>g__L|2_0(value class <>c__DisplayClass2_0&)"},
      {"void [System.Private.CoreLib] System.SpanHelpers::Memmove(uint8&,uint8&,native uint)[PreJIT]",
       "System.Private.CoreLib", "System.SpanHelpers", "Memmove", "void  (unsigned int8&,unsigned int8&,unsigned int)",
       "System.SpanHelpers.Memmove(unsigned int8&,unsigned int8&,unsigned int)"},
      {"method void *(int32) [Shop] Shop.Odd::Fp(method unmanaged cdecl string *(char& "
       "modreq([System.Runtime]A.In)))[QuickJitted]",
       "Shop", "Shop.Odd", "Fp",
       "fnptr void(int32)  (fnptr unmanaged cdecl class System.String(required_modifier A.In wchar&))",
       "Shop.Odd.Fp(fnptr unmanaged cdecl class System.String(required_modifier A.In wchar&))"},
      {"void [Shop] dynamicClass::Scan(System.ReadOnlySpan`1 /* MT: 0x7f96e9a7e878 */<char>)[Optimized]", "Shop",
       "dynamicClass", "Scan", "void  (pMT: 0x7f96e9a7e878<wchar>)", "dynamicClass.Scan(pMT: 0x7f96e9a7e878<wchar>)"},
  };
  for (const auto& one : cases) {
    const DotnetMethod method = parse_dotnet_method(one.listed).value_or(DotnetMethod());
    EXPECT_EQ(method.assembly, one.assembly);
    EXPECT_EQ(method.name, one.name);
    EXPECT_EQ(dotnet_method_name(one.type, one.method, one.signature), one.name);
  }
}

TEST(DotnetNames, OtherNamesAreRefused) {
  for (const char* name : {"", "]", "stub Allocate<FixupPrecode>", "JS:*parse /srv/app.js:10:3",
                           "Ljava/lang/String;::hashCode", "int java.lang.String.hashCode()", "py::parse:/srv/app.py",
                           "g [abi:cxx11] a::b(int) [clone .cold]", "void g [abi:cxx11] a::b(int)"}) {
    EXPECT_FALSE(parse_dotnet_method(name)) << name;
  }
}

TEST(DotnetNames, ArgumentsThatCannotBeReadStayAsListed) {
  std::string deep;
  for (int i = 0; i < 100000; ++i) deep += "a`1<";
  for (const std::string& arguments : {std::string("(a b,)"), "(" + deep + ")", std::string("(a`1<b)")}) {
    EXPECT_EQ(parse_dotnet_method("void [A] B::C" + arguments).value_or(DotnetMethod()).name, "B.C" + arguments);
  }
}

}  // namespace
}  // namespace traceconv::symbols
