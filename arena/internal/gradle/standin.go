package gradle

import (
	"archive/zip"
	"bytes"
	"io"
)

// standIns holds, by their names in a repository, the files of a module that does
// nothing. The init script has it take the place of the plugin that downloads
// JDKs, which "gradle init" adds to every project and no sandbox can use.
var standIns = map[string]string{
	"sandbox/no-jdks/1/no-jdks-1.pom": "<project><modelVersion>4.0.0</modelVersion><groupId>sandbox</groupId><artifactId>no-jdks</artifactId><version>1</version></project>",
	"sandbox/no-jdks/1/no-jdks-1.jar": jar("META-INF/gradle-plugins/org.gradle.toolchains.foojay-resolver-convention.properties",
		"implementation-class=org.gradle.api.plugins.JvmToolchainManagementPlugin\n"),
}

func jar(name, content string) string {
	var data bytes.Buffer // which takes every write
	archive := zip.NewWriter(&data)
	file, _ := archive.Create(name)
	_, _ = io.WriteString(file, content)
	_ = archive.Close()
	return data.String()
}
