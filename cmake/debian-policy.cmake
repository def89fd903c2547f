# Run by CPack on the staged tree, to lay it out as Debian's policy asks.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
set(doc ${share}/doc/cowrk)

file(RENAME ${doc}/LICENSE ${doc}/copyright)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)

# The pkg-config file belongs in the architecture's own folder, which is one level further from the library.
set(lib ${CPACK_TEMPORARY_DIRECTORY}/usr/lib)
if(EXISTS ${lib}/pkgconfig/cowrk.pc)
  file(READ ${lib}/pkgconfig/cowrk.pc described)
  string(REPLACE [[${pcfiledir}/..]] [[${pcfiledir}/../..]] described "${described}")
  file(REMOVE_RECURSE ${lib}/pkgconfig)
  file(WRITE ${lib}/${CPACK_COWRK_ARCHITECTURE}/pkgconfig/cowrk.pc "${described}")
endif()

file(WRITE ${share}/lintian/overrides/cowrk "# The program compiles scenarios against its library, so the two and the headers are one package.
cowrk: package-name-doesnt-match-sonames libcowrk3
cowrk: link-to-shared-library-in-wrong-package *
# CPack always adds these calls. They do no harm beside the trigger.
cowrk: maintscript-calls-ldconfig *
")

set(ENV{LC_ALL} C)
string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${doc}/changelog "cowrk (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * Built from the source tree, whose git history lists the changes.

 -- ${CPACK_PACKAGE_CONTACT}  ${now}
")
file(GLOB pages ${share}/man/man1/*.1)
execute_process(COMMAND gzip -9n ${pages} ${doc}/changelog COMMAND_ERROR_IS_FATAL ANY)
