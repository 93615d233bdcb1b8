import java.net.URI;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.auth.signer.Aws4Signer;
import software.amazon.awssdk.auth.signer.params.Aws4PresignerParams;
import software.amazon.awssdk.http.SdkHttpFullRequest;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.regions.Region;
import software.amazon.msk.auth.iam.IAMOAuthBearerToken;

/** Lets a real broker take IAM tokens: it signs each again with AWS's SDK, and compares. */
public class IamValidator implements AuthenticateCallbackHandler {
    private Map<String, ?> options;

    @Override
    public void configure(Map<String, ?> configs, String mechanism, List<AppConfigurationEntry> jaas) {
        options = jaas.get(0).getOptions();
    }

    @Override
    public void handle(Callback[] callbacks) {
        for (Callback callback : callbacks) {
            if (callback instanceof OAuthBearerValidatorCallback validation) {
                try {
                    String keyId = verify(validation.tokenValue());
                    Files.writeString(Path.of(option("logins")), keyId + "\n", StandardOpenOption.APPEND);
                    validation.token(new IAMOAuthBearerToken(validation.tokenValue()));
                } catch (Exception error) {
                    validation.error("invalid_token", null, null);
                }
            }
        }
    }

    /** Returns the access key id. */
    private String verify(String token) {
        URI url = URI.create(new String(Base64.getUrlDecoder().decode(token), StandardCharsets.UTF_8));
        Map<String, String> query = new HashMap<>();
        for (String pair : url.getRawQuery().split("&")) {
            String[] parts = pair.split("=", 2);
            query.put(parts[0], URLDecoder.decode(parts[1], StandardCharsets.UTF_8));
        }
        String keyId = query.get("X-Amz-Credential").split("/")[0];
        String session = query.get("X-Amz-Security-Token");
        Instant signed = Instant.parse(query.get("X-Amz-Date")
            .replaceAll("(....)(..)(..)T(..)(..)(..)Z", "$1-$2-$3T$4:$5:$6Z"));
        SdkHttpFullRequest request = SdkHttpFullRequest.builder()
            .method(SdkHttpMethod.GET)
            .protocol("https")
            .host("kafka." + option("region") + ".amazonaws.com")
            .appendRawQueryParameter("Action", "kafka-cluster:Connect")
            .build();
        Aws4PresignerParams signing = Aws4PresignerParams.builder()
            .awsCredentials(session == null
                ? AwsBasicCredentials.create(keyId, option("secret"))
                : AwsSessionCredentials.create(keyId, option("secret"), session))
            .signingClockOverride(Clock.fixed(signed, ZoneOffset.UTC))
            .expirationTime(signed.plusSeconds(900))
            .signingRegion(Region.of(option("region")))
            .signingName("kafka-cluster")
            .build();
        String expected = Aws4Signer.create().presign(request, signing)
            .rawQueryParameters().get("X-Amz-Signature").get(0);
        if (!expected.equals(query.get("X-Amz-Signature"))) {
            throw new IllegalArgumentException("wrong signature");
        }
        return keyId;
    }

    private String option(String name) {
        return (String) options.get(name);
    }

    @Override
    public void close() {}
}
