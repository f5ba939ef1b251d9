"""Users' names as C identifiers that clash with nothing."""

import re
from collections.abc import Collection

from lusc.codegen.system_headers import is_header


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


UNARY_MATH = _words("""acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1
    fabs floor lgamma log log10 log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma
    trunc""")
BINARY_MATH = _words("atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder")
SIZE_MACROS = ("RAM_BYTES", "STATE_BYTES", "CONSTANT_BYTES", "MAX_STACK_BYTES", "BEST_ALIGNMENT")
"""What a header defines, after the node's name in capitals."""
NAMED_STATE_ENDINGS = ("", "_at", "_find", "_place", "_read", "_write")
_OTHER_MATH = _words("""fma frexp ilogb ldexp llrint llround lrint lround modf nan nexttoward remquo
    scalb scalbln scalbn drem exp10 finite gamma isinf isnan j0 j1 jn y0 y1 yn pow10 roundeven
    significand sincos cabs cacos cacosh carg casin casinh catan catanh ccos ccosh cexp cimag clog
    conj cpow cproj creal csin csinh csqrt ctan ctanh""")

_KEYWORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char class
    co_await co_return co_yield compl concept const const_cast consteval constexpr constinit
    continue decltype default delete do double dynamic_cast else enum explicit export extern false
    float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr
    operator or or_eq private protected public register reinterpret_cast requires restrict return
    short signed sizeof static static_assert static_cast struct switch template this thread_local
    throw true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void
    volatile while xor xor_eq"""
_LIBRARY = """abort abs alloca bcmp bcopy bzero calloc complex errno exit explicit_bzero ffs ffsl
    ffsll fpclassify fprintf fputc fputs free fwrite imaginary index infinity isalnum isalpha
    isascii isdigit isfinite isgreater isgreaterequal isless islessequal islessgreater islower
    isnormal isspace isunordered isupper labs linux llabs main malloc math_errhandling memccpy
    memchr memcmp memcpy memmove mempcpy memset offsetof printf putc putchar puts realloc rindex
    scanf signbit signgam snprintf sprintf sscanf std stpcpy stpncpy strcasecmp strcat strchr
    strcmp strcoll strcpy strcspn strdup strerror strlen strncasecmp strncat strncmp strncpy
    strndup strnlen strpbrk strrchr strsep strsignal strspn strstr strtok strxfrm toascii tolower
    toupper unix unreachable I NAN NULL INFINITY MAXFLOAT aligned_alloc fork fscanf gettext imaxabs
    posix_memalign strftime strlcat strlcpy"""
_MATH = {name + end for name in UNARY_MATH | BINARY_MATH | _OTHER_MATH for end in ("", "f", "l")}
_RESERVED = _words(_KEYWORDS) | _words(_LIBRARY) | _MATH
_RESERVED_FORMS = re.compile(
    r".*_t|(U?INT[A-Z0-9]*|SIZE|PTRDIFF|WCHAR|WINT|SIG|FLT|DBL|FP|HUGE|MATH|M)_[A-Z0-9_]*[A-Z0-9]"
)
_LIBRARY_FAMILIES = re.compile(
    r"(str[a-z]+|l?gamma[fl]?)_[rl]|v(f|s|sn)?(print|scan)f"
    r"|isw?(alnum|alpha|blank|cntrl|digit|graph|lower|print|punct|space|upper|xdigit)"
)
_OURS = re.compile(r"\d|_|(?i:lusc?)(_|$)")


def identifier(name: str) -> str:
    """The text in only the characters that C allows, and with no `__`, which C++ reserves."""
    return re.sub(r"[^A-Za-z0-9]+", "_", name) or "_"


def unique(name: str, taken: Collection[str]) -> str:
    candidate = name
    number = 1
    while candidate in taken:
        number += 1
        candidate = f"{name.rstrip('_')}_{number}"
    return candidate


def prefix(node: str) -> str:
    """The `N` of `N.h` and `N_step`."""
    name = identifier(node).rstrip("_")
    is_safe = name and not _OURS.match(name) and not is_header(name)
    return name if is_safe else identifier(f"node_{name}").rstrip("_")


def symbol(name: str) -> str:
    """What an external is called in C."""
    name = identifier(name)
    if _OURS.match(name):
        return identifier(f"external_{name}")
    has_form = _RESERVED_FORMS.fullmatch(name) or _LIBRARY_FAMILIES.fullmatch(name)
    return f"{name}_" if name in _RESERVED or has_form else name


def is_usable(name: str) -> bool:
    """Whether a symbol that the user chose can be declared as it is."""
    is_identifier = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) is not None
    return is_identifier and name not in _RESERVED and not name.lower().startswith("lus_")
