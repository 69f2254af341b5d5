#include "clients/pmctl/symbols/elf-symbols.h"

#include <errno.h>
#include <gelf.h>
#include <libdeflate.h>

#include "clients/pmctl/symbols/demangle.h"
#include "clients/pmctl/symbols/unwind-table.h"
#include "common/base/text.h"

DEFINE_CLEANUP(Elf *, elf_end);

/* An answer that wants a name, and the best symbol for it so far. */
typedef struct Candidate {
    Answer *answer;
    const char *name; /* In the file. */
    uint64_t start, size;
} Candidate;

typedef struct Search {
    Candidate *candidates;
    uint64_t *addresses; /* Of the candidates, in rising order. */
    size_t count;
} Search;

static void search_done_cleanup(Search *search) {
    free(search->candidates);
    free(search->addresses);
}

static Elf *open_image(const void *bytes, size_t size) {
    const unsigned char *identification = bytes;
    unsigned char our_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB;
    if (size < sizeof(Elf64_Ehdr) || memcmp(bytes, ELFMAG, SELFMAG) != 0 || identification[EI_DATA] != our_order)
        return NULL;
    elf_version(EV_CURRENT);
    return elf_memory((char *)bytes, size);
}

static void read_build_id(Elf_Data *notes, DebugIdentity *identity) {
    GElf_Nhdr note;
    size_t name_at, id_at;
    for (size_t at = 0; (at = gelf_getnote(notes, at, &note, &name_at, &id_at)) > 0;) {
        const unsigned char *bytes = notes->d_buf;
        bool is_gnu = note.n_namesz == sizeof("GNU") && memcmp(bytes + name_at, "GNU", sizeof("GNU")) == 0;
        if (!is_gnu || note.n_type != NT_GNU_BUILD_ID || note.n_descsz > BUILD_ID_MAX_BYTES)
            continue;
        for (size_t i = 0; i < note.n_descsz; i++)
            text_format(identity->build_id + 2 * i, 3, "%02x", bytes[id_at + i]);
    }
}

/* The section holds a file name, padding, and that file's CRC. */
static void read_debug_link(const Elf_Data *data, DebugIdentity *identity) {
    if (data->d_size <= sizeof(identity->link_crc))
        return;
    size_t room = data->d_size - sizeof(identity->link_crc), length = strnlen(data->d_buf, room);
    if (length >= sizeof(identity->link))
        return;
    text_format(identity->link, sizeof(identity->link), "%.*s", (int)length, (const char *)data->d_buf);
    memcpy(&identity->link_crc, (const char *)data->d_buf + room, sizeof(identity->link_crc));
}

/* NULL also for a compressed section, which libelf would inflate to any size. */
static Elf_Data *section_data(Elf_Scn *section) {
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header) || (header.sh_flags & SHF_COMPRESSED))
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? data : NULL;
}

static const char *string_at(const Elf_Data *strings, size_t at) {
    if (!strings || at >= strings->d_size)
        return NULL;
    const char *text = (const char *)strings->d_buf + at;
    return memchr(text, '\0', strings->d_size - at) ? text : NULL;
}

static DebugIdentity read_identity(Elf *elf) {
    DebugIdentity identity = {0};
    size_t names_index = 0;
    Elf_Data *names = elf_getshdrstrndx(elf, &names_index) == 0 ? section_data(elf_getscn(elf, names_index)) : NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            continue;
        const char *name = string_at(names, header.sh_name);
        bool is_link = name && text_equal(name, ".gnu_debuglink");
        Elf_Data *data = is_link || header.sh_type == SHT_NOTE ? section_data(section) : NULL;
        if (data && is_link)
            read_debug_link(data, &identity);
        else if (data)
            read_build_id(data, &identity);
    }
    return identity;
}

static void translate_segment(const GElf_Phdr *segment, const Lookup *lookup) {
    size_t i = first_at_least(lookup->offsets, lookup->count, segment->p_offset);
    for (; i < lookup->count && lookup->offsets[i] - segment->p_offset < segment->p_filesz; i++) {
        uint64_t address = lookup->offsets[i] - segment->p_offset + segment->p_vaddr;
        lookup->shared->answers[i] = (Answer){.has_address = true, .address = address, .function_start = address};
    }
}

/* From offsets in the file to the linker's addresses, and to the starts of their functions. */
static void translate_offsets(Elf *elf, const void *bytes, size_t size, const Lookup *lookup) {
    UnwindTable table = {.file = bytes, .file_size = size};
    size_t count = 0;
    elf_getphdrnum(elf, &count);
    GElf_Phdr segment;
    for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &segment); i++) {
        if (segment.p_type == PT_LOAD) {
            translate_segment(&segment, lookup);
        } else if (segment.p_type == PT_GNU_EH_FRAME) {
            table.offset = segment.p_offset;
            table.address = segment.p_vaddr;
        }
    }
    for (size_t i = 0; i < lookup->count; i++) {
        Answer *answer = &lookup->shared->answers[i];
        if (answer->has_address)
            answer->function_start = unwind_table_function_start(&table, answer->address);
    }
}

static int compare_candidates(const void *a, const void *b) {
    uint64_t left = ((const Candidate *)a)->answer->address, right = ((const Candidate *)b)->answer->address;
    return (left > right) - (left < right);
}

static int search_init(Search *search, const Lookup *lookup) {
    search->candidates = calloc(lookup->count + 1, sizeof(*search->candidates));
    search->addresses = calloc(lookup->count + 1, sizeof(*search->addresses));
    if (!search->candidates || !search->addresses)
        return -ENOMEM;
    for (size_t i = 0; i < lookup->count; i++) {
        Answer *answer = &lookup->shared->answers[i];
        if (answer->has_address && !answer->name)
            search->candidates[search->count++].answer = answer;
    }
    qsort(search->candidates, search->count, sizeof(*search->candidates), compare_candidates);
    for (size_t i = 0; i < search->count; i++)
        search->addresses[i] = search->candidates[i].answer->address;
    return 0;
}

/* The innermost symbol wins. Of several names for one function, such as malloc and __libc_malloc, the plainest. */
static bool is_better(const GElf_Sym *symbol, const char *name, const Candidate *best) {
    if (!best->name)
        return true;
    if (symbol->st_size != best->size)
        return symbol->st_size < best->size;
    size_t underscores = strspn(name, "_"), best_underscores = strspn(best->name, "_");
    if (underscores != best_underscores)
        return underscores < best_underscores;
    return strlen(name) < strlen(best->name);
}

/* A symbol names only what lies within its size. The nearest one before an address may be another function. */
static void offer_symbol(Search *search, const GElf_Sym *symbol, const Elf_Data *names) {
    size_t i = first_at_least(search->addresses, search->count, symbol->st_value);
    for (; i < search->count && search->addresses[i] - symbol->st_value < symbol->st_size; i++) {
        Candidate *best = &search->candidates[i];
        const char *name = string_at(names, symbol->st_name);
        if (name && name[0] && is_better(symbol, name, best))
            *best = (Candidate){best->answer, name, symbol->st_value, symbol->st_size};
    }
}

static void search_table(Search *search, Elf *elf, Elf_Scn *section, size_t names_index) {
    Elf_Data *symbols = section_data(section), *names = section_data(elf_getscn(elf, names_index));
    GElf_Ehdr header;
    if (!symbols || !names || !gelf_getehdr(elf, &header))
        return;
    GElf_Sym symbol;
    for (int i = 0; i < INT_MAX && gelf_getsym(symbols, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        if (type != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        /* The lowest bit marks Thumb code. */
        if (header.e_machine == EM_ARM)
            symbol.st_value &= ~UINT64_C(1);
        offer_symbol(search, &symbol, names);
    }
}

static int name_addresses(Elf *elf, const Lookup *lookup) {
    CLEANUP(search_done) Search search = {0};
    int r = search_init(&search, lookup);
    if (r < 0)
        return r;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            search_table(&search, elf, section, header.sh_link);
    }

    const Candidate *previous = NULL;
    for (size_t i = 0; i < search.count; i++) {
        const Candidate *best = &search.candidates[i];
        if (!best->name)
            continue;
        bool is_repeat = previous && previous->name == best->name;
        best->answer->name = is_repeat ? previous->answer->name : lookup_add_symbol(lookup, best->name);
        best->answer->function_start = best->start;
        previous = best;
    }
    return 0;
}

int elf_find_functions(const void *bytes, size_t size, const Lookup *lookup) {
    CLEANUP(elf_end) Elf *elf = open_image(bytes, size);
    if (!elf || elf_kind(elf) != ELF_K_ELF)
        return -ENOEXEC;
    lookup->shared->identity = read_identity(elf);
    translate_offsets(elf, bytes, size, lookup);
    return name_addresses(elf, lookup);
}

int elf_find_debug_functions(const void *bytes, size_t size, const Lookup *lookup) {
    CLEANUP(elf_end) Elf *elf = open_image(bytes, size);
    if (!elf || elf_kind(elf) != ELF_K_ELF)
        return -ENOEXEC;
    const DebugIdentity *wanted = &lookup->shared->identity;
    bool matches = wanted->build_id[0] ? text_equal(read_identity(elf).build_id, wanted->build_id)
                                       : libdeflate_crc32(0, bytes, size) == wanted->link_crc;
    return matches ? name_addresses(elf, lookup) : -ESTALE;
}
