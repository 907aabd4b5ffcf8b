import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import weka.classifiers.Evaluation;
import weka.classifiers.trees.J48;
import weka.core.Attribute;
import weka.core.FastVector;
import weka.core.Instance;
import weka.core.Instances;

/** Runs J48 once for each line of input: a file of doubles, its predictors, classes, folds and J48's options. */
public class J48Driver {
    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line; (line = input.readLine()) != null; ) {
            String[] job = line.split("\t");
            Instances data = read(job[0], Integer.parseInt(job[1]), Integer.parseInt(job[2]));
            int folds = Integer.parseInt(job[3]);
            J48 tree = new J48();
            tree.setOptions(job[4].split(" "));
            long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            if (folds > 0) new Evaluation(data).crossValidateModel(tree, data, folds, new Random(1));
            tree.buildClassifier(data);
            long spent = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start;
            System.out.println(tree + "\nSECONDS " + spent / 1e9);
        }
    }

    /** Each row holds the predictors, the class and the weight. */
    static Instances read(String file, int predictors, int classes) throws Exception {
        FastVector attributes = new FastVector(), labels = new FastVector();
        for (int i = 0; i < predictors; i++) attributes.addElement(new Attribute("x" + i));
        for (int i = 0; i < classes; i++) labels.addElement("" + i);
        attributes.addElement(new Attribute("class", labels));
        Instances data = new Instances("cells", attributes, 0);
        data.setClassIndex(predictors);
        DoubleBuffer numbers =
            ByteBuffer.wrap(Files.readAllBytes(Path.of(file))).order(ByteOrder.LITTLE_ENDIAN).asDoubleBuffer();
        while (numbers.hasRemaining()) {
            double[] row = new double[predictors + 1];
            numbers.get(row);
            data.add(new Instance(numbers.get(), row));
        }
        return data;
    }
}
